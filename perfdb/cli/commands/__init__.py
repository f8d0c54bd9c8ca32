"""A module for each group of commands. Its `COMMANDS` is its only registration."""
