"""`check`: holds a comparison against the user's tolerances, budgets, acceptances and golden values."""
