"""Listing the setups that were told apart, and overruling that."""

from __future__ import annotations

from typing import TYPE_CHECKING

from perfdb.api.base import Opened

if TYPE_CHECKING:
    from perfdb.writes.setups.command import Setups


class SetupMethods(Opened):
    """The method of `Database` behind `perfdb setups`."""

    def setups(self, where: str = "", *, name: str | None = None, repeats: bool = False, undo: bool = False) -> Setups:
        """The params that keep runs of different setups apart.

        `name` renames the param of the runs that `where` picks, and `repeats` takes those runs as repeats after all.
        Later ingests follow either choice, until `undo` takes it back.
        """
        from perfdb.writes.setups.command import choose, list_setups

        if name is None and not repeats and not undo:
            return list_setups(self._project, where)
        return choose(self._project, where, name=name, repeats=repeats, undo=undo)
