"""Reads, within one snapshot."""

from perfdb.store.catalogue_reads import CatalogueReads
from perfdb.store.run_reads import RunReads
from perfdb.store.source_reads import SourceReads


class Reader(RunReads, SourceReads, CatalogueReads):
    """Every read that the store offers."""
