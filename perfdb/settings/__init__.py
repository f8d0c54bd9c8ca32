"""perfdb.yaml: `file` finds and loads it, and each other module reads the sections of one subject."""
