"""Starts one child process, watches it, and records the machine that it ran on."""
