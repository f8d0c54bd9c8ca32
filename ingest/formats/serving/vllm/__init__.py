"""The serving and offline benchmarks of vLLM, and SGLang's, which print the same reports."""
