"""llama.cpp's llama-bench, in each of its output formats."""
