"""Works on the lines of a log: cleans them, and reads numbers, arguments and signs of a crash."""
