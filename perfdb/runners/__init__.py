"""Fresh measurements: each is a child process that writes a log, which is ingested like any other."""
