"""Files to records: find, decode and clean them, pick a format, add context. Nothing here knows SQL."""
