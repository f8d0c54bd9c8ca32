"""Keeps runs of different setups from being taken as repeats of one another."""
