"""Lays out the summaries of the commands that change a database."""
