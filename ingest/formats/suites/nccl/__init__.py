"""NVIDIA's nccl-tests, and AMD's rccl-tests, which time a collective at each size of message."""
