"""What harness files plan, against what was measured."""

from perfdb.api.base import Opened


class Planning(Opened):
    pass
