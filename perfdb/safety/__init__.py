"""Makes text from a log safe to keep and to show."""
