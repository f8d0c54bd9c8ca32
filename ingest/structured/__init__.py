"""Reads JSON and YAML, and finds the line of each item."""
