"""Fresh measurements."""

from perfdb.api.base import Opened


class Running(Opened):
    pass
