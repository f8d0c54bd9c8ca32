"""Reads JSON, and finds the line of each item."""
