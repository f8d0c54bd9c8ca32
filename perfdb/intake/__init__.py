"""Records into the store: decides what of a file is new, so that ingest is idempotent and edits survive."""
