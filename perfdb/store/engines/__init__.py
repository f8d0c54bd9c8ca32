"""Connects to SQLite or PostgreSQL, and hides how they differ."""
