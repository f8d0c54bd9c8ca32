"""Keeping databases whole, and joining them."""

from perfdb.api.base import Opened


class Upkeep(Opened):
    pass
