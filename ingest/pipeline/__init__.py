"""Takes a file from bytes to finished runs: picks its format, parses it and normalises it, on all cores."""
