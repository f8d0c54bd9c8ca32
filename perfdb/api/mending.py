"""Mending what is stored."""

from perfdb.api.base import Opened


class Mending(Opened):
    pass
