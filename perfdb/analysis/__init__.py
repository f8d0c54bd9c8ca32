"""Judging numbers. Pure: no SQL, no git, no terminal."""
