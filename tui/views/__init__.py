"""One module for each view, named after the command that prints the same answer where there is one."""
