"""Until writes/accept.py has moved."""

from perfdb.queries.series.ancestry import Ancestry as Ancestry
