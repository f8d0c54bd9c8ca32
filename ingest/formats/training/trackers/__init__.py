"""Histories kept by experiment trackers. Ingest hands these formats a transcript: see `ingest.trackers`."""
