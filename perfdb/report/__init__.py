"""Answers as people and programs read them. Each is laid out once, as a Sheet, for every kind of text."""
