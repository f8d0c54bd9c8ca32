"""Everything that changes a database: ingest, add, edit, merge, reingest and accept."""
