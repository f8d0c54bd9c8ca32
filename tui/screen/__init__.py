"""The screen around the views, in three steps: its frame, keeping it up to date, and the keys of every view."""
