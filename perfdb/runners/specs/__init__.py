"""Running what harness files declare."""
