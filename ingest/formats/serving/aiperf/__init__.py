"""NVIDIA's AIPerf, and GenAI-Perf before it."""
