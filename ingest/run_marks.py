"""The lines that frame a run log. The process that writes one imports this, so it stays free of other imports."""

START = "# perfdb run "
"""Followed by the run's id. Then come the header's fields, each a line of `# key: JSON`."""
OUTPUT = "# output:"
END = "# perfdb end "
"""Followed by the same id, so that no output passes for it. Then come the footer's fields."""
PROGRESS = "perfdb-progress "
"""A child's `PHASE DONE TOTAL [running median in seconds]`."""
