"""Lays out list, show, history and coverage."""
