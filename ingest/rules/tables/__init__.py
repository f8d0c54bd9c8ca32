"""Rules for tables and nested documents: they say where the rows are, and give each field a role."""
