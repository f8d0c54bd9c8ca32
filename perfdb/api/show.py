"""`show`: one run in full."""

from __future__ import annotations

from typing import TYPE_CHECKING

from perfdb.api.base import Opened

if TYPE_CHECKING:
    from perfdb.queries.show import RunDetail


class Showing(Opened):
    """Adds `show` to a database."""

    def show(self, run: str) -> RunDetail:
        """One run, by its id or the start of it; or the latest of the one workload that a filter picks."""
        from perfdb.queries.show import run_detail

        return run_detail(self._project, run)
