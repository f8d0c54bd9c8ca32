"""One module a tool, in a package for each family. A name that ends in `FORMAT` is a format's only registration."""
