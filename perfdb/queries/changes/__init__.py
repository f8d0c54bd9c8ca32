"""`changes`: searches each history for steps and drift, caches what it found, and ranks it. `history` uses it too."""
