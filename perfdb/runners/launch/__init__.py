"""Plans which processes to start, runs them in turn, and stores each run as it ends."""
