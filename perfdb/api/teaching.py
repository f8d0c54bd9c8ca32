"""The formats that perfdb knows, and drafts of new ones."""

from perfdb.api.base import Opened


class Teaching(Opened):
    pass
