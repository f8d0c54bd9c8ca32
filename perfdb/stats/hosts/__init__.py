"""Tells machines apart: how each stands against its peers, and whether a step in a history follows the host."""
