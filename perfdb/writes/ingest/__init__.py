"""`ingest`: passes over known files, reads the rest, and stores what is new."""
