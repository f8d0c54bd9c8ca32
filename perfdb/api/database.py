"""The one object that `perfdb.open` gives."""

from perfdb.api.browsing import Browsing
from perfdb.api.ingesting import Ingesting
from perfdb.api.judging import Judging


class Database(Ingesting, Browsing, Judging):
    """A perfdb database. It may be shared between threads."""
