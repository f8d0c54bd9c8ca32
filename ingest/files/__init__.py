"""Finds files, unpacks archives and decodes bytes, all within limits."""
