"""The one object that `perfdb.open` gives."""

from perfdb.api.browse import Browsing
from perfdb.api.changes import Surveying
from perfdb.api.compare import Judging
from perfdb.api.coverage import Planning
from perfdb.api.edit import Mending
from perfdb.api.ingest import Ingesting
from perfdb.api.merge import Upkeep
from perfdb.api.run import Running


class Database(Ingesting, Browsing, Judging, Surveying, Planning, Running, Mending, Upkeep):
    """A perfdb database, with a method for each command. It may be shared between threads."""
