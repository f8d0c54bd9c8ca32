"""Reads, within one snapshot."""

from perfdb.store.reads.runs import RunReads


class Reader(RunReads):
    """Every read that the store offers."""
