"""pytest-benchmark: its console tables and its JSON."""
