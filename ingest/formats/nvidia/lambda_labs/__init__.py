"""Lambda's deeplearning-benchmark, which runs NVIDIA's models and files their logs by machine."""
