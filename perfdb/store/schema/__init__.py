"""Declares the tables, and migrates a database to the present format."""
