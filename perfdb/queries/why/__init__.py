"""`why`: finds the profiles of two sides, in files or in the database, and says what accounts for their difference."""
