"""Questions put to the store. Each gives one answer, which the command line and the dashboard both show."""
