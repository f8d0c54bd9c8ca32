"""hyperfine: its console output and its exports."""
