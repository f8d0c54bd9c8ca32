"""Turns each answer into a sheet. A module is named after its command."""
