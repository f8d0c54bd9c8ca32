"""Decides whether each series of a comparison got worse. docs/verdicts.md explains the method."""
