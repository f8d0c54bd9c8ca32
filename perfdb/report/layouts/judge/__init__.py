"""Lays out the answers that give verdicts: compare, check, changes, nodes and why."""
