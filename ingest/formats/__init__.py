"""One module a format, in a package for each family. A module's `FORMAT` is its only registration."""
