"""Keeps memory use and garbage collection in check on large inputs."""
