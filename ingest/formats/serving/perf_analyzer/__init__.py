"""Triton's perf_analyzer, once called perf_client."""
