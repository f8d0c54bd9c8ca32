"""What most queries start from: the series that a filter picks, and their points in order of commits."""
