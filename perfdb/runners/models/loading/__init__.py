"""Turns the name of a model into a torch model with inputs."""
