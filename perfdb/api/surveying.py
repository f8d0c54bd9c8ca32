"""Looking across all histories and all hardware."""

from perfdb.api.base import Opened


class Surveying(Opened):
    pass
