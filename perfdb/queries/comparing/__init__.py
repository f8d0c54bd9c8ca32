"""The work behind `compare`, `check`, `accept` and `golden`: choosing two sides, pairing and judging them."""
