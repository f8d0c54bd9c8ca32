"""Hugging Face's optimum-benchmark."""
