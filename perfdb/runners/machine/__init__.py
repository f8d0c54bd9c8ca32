"""What perfdb can learn of the machine that it measures on: its CPU, GPUs and libraries, and their sensors."""
