"""Writes sheets and rows out as text, Markdown, JSON, CSV or JUnit."""
