"""What `run`, `--confirm` and `collect` do. `bisect` has a package of its own."""
