"""Reads, within one snapshot."""

from perfdb.store.run_reads import RunReads


class Reader(RunReads):
    """Every read that the store offers."""
