"""Plain looks at what is stored: list, show, history, values, coverage and export."""
