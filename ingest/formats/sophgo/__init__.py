"""What Sophgo's tpu-perf harness and runtime write."""
