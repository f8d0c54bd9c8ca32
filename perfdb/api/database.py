"""The one object that `perfdb.open` gives."""

from perfdb.api.browsing import Browsing
from perfdb.api.ingesting import Ingesting
from perfdb.api.judging import Judging
from perfdb.api.mending import Mending
from perfdb.api.planning import Planning
from perfdb.api.running import Running
from perfdb.api.surveying import Surveying
from perfdb.api.upkeep import Upkeep


class Database(Ingesting, Browsing, Judging, Surveying, Planning, Running, Mending, Upkeep):
    """A perfdb database, with a method for each command. It may be shared between threads."""
