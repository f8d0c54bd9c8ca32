"""Runs a model under torch: inference, training and generation, on the CPU or an accelerator."""
