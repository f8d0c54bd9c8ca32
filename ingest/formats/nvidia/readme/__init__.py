"""The tables of results in NVIDIA's READMEs."""
