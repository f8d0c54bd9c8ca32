"""Finds the steps and drift in histories. docs/changes.md explains the method."""
