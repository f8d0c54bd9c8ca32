"""Fills in what a file leaves unsaid, such as its commit or device, from flags, perfdb.yaml and its path."""
