"""Decides whether a file or a run is already stored, and what to store if it is. Ingest, reingest and merge share it.

`known_files` finds a stored copy of a file, `run_ids` gives each run its id, and `join` makes one run of two accounts.
"""
