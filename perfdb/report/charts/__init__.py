"""Draws charts as rows of text."""
