"""The SQL that reads, in a module for each subject. `reader` joins them into one object."""
