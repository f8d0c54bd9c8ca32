"""Turns files into runs: finds them, picks a format, parses, and adds context. Nothing here knows a database."""
