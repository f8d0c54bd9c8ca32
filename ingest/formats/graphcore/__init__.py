"""Graphcore: what its example programs print, and what the examples-utils harness writes."""
