"""Describes the work to run (a `Launch`) and what came of it. Nothing here starts a process."""
