"""Reads tables: CSV, boxes drawn in text, and Markdown."""
