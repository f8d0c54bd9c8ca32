"""Judges numbers. It is pure: no SQL, no git and no terminal."""
