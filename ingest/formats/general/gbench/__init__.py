"""Google Benchmark: its console table, JSON and CSV."""
