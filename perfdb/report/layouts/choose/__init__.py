"""Lays out the answers that help to choose a setup: matrix, scaling and frontier."""
