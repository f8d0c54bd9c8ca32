"""What perfdb can learn of the machine that it measures on: its CPU, its GPUs and its libraries."""
