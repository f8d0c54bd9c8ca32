"""Turns an experiment tracker's binary store into a transcript: JSON lines, which the formats read like any log.

The transcript is what the database keeps. So each number leads to a line, and `reingest` needs no tracker's library.
A line with a `tracker` key starts a run, and each line after it is one reading: `tag`, `step` and `value`.
"""
