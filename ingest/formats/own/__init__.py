"""perfdb's own JSON lines and CSV: what `export` writes, and the way in for any other program."""
