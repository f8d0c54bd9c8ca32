"""The one object that `perfdb.open` gives."""

from perfdb.api.browse import Browsing
from perfdb.api.changes import Surveying
from perfdb.api.check import Gating
from perfdb.api.coverage import Planning
from perfdb.api.edit import Mending
from perfdb.api.export import Exporting
from perfdb.api.ingest import Ingesting
from perfdb.api.matrix import Tabulating
from perfdb.api.merge import Upkeep
from perfdb.api.run import Running
from perfdb.api.setups import SetupMethods
from perfdb.api.show import Showing
from perfdb.api.sources import Tracing
from perfdb.api.values import Counting


class Database(
    Ingesting,
    SetupMethods,
    Browsing,
    Showing,
    Tracing,
    Counting,
    Exporting,
    Gating,
    Surveying,
    Tabulating,
    Planning,
    Running,
    Mending,
    Upkeep,
):
    """A perfdb database, with a method for each command. It may be shared between threads."""
