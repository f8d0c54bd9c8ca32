"""The one object that `perfdb.open` gives."""

from perfdb.api.browse import BrowseMethods
from perfdb.api.compare import CompareMethods
from perfdb.api.edit import EditMethods
from perfdb.api.ingest import IngestMethods
from perfdb.api.matrix import MatrixMethods
from perfdb.api.report import ReportMethods
from perfdb.api.run import RunMethods
from perfdb.api.why import WhyMethods


class Database(
    IngestMethods, BrowseMethods, CompareMethods, WhyMethods, MatrixMethods, ReportMethods, RunMethods, EditMethods
):
    """A perfdb database, with a method for each command. It may be shared between threads."""
