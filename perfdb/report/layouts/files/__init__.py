"""Lays out sources, formats, and how a file's fields were understood."""
