"""Reads of profiles."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

import orjson

from perfdb.errors import DatabaseError
from perfdb.store.engines.connection import among
from perfdb.store.reads.runs import RunReads

if TYPE_CHECKING:
    from perfdb.profiles import Profile, StoredProfile


class ProfileReads(RunReads):
    """A database of the first format, which is read as it is, has none."""

    def has_profiles(self) -> bool:
        """Whether any is stored."""
        return self._has_table() and bool(self.connection.value("SELECT 1 FROM profiles LIMIT 1"))

    def profiles(self, source_ids: Iterable[int | None] | None = None) -> list[StoredProfile]:
        """Those of these logs, where None stands for no log; or all."""
        return self._profiles("" if source_ids is None else f"WHERE {among('source_id', source_ids)}")

    def profile_keyed(self, key: str) -> StoredProfile | None:
        """The one with this key."""
        return next(iter(self._profiles("WHERE key = ?", [key])), None)

    def profile(self, id: int) -> Profile:
        """The figures of one that is not removed."""
        import zstandard

        from perfdb.profiles import Profile

        data, path = self.connection.rows("SELECT data, path FROM profiles WHERE id = ?", [id])[0]
        try:
            return Profile.from_json(zstandard.decompress(bytes(data)))
        except (zstandard.ZstdError, MemoryError, TypeError, ValueError):
            raise DatabaseError(f"The stored profile of {path} is damaged.") from None

    def source_locations(self) -> dict[int, str]:
        """Where each source lay."""
        return dict(self.connection.rows("SELECT id, location FROM sources"))

    def source_ids_of(self, run_numbers: Iterable[int]) -> set[int]:
        """The sources of these runs."""
        return {
            id for (id,) in self.connection.rows(f"SELECT source_id FROM runs WHERE {among('number', run_numbers)}")
        }

    def _has_table(self) -> bool:
        return "profiles" in self.connection.table_names()

    def _profiles(self, where: str, parameters: Sequence[object] = ()) -> list[StoredProfile]:
        from perfdb.profiles import ProfileFile, StoredProfile

        columns = "id, source_id, data IS NULL, context, key, path, location, size, modified"
        sql = f"SELECT {columns} FROM profiles {where} ORDER BY key"
        return [
            StoredProfile(
                id, ProfileFile(key, path, location, size, time, orjson.loads(context)), log, bool(is_removed)
            )
            for id, log, is_removed, context, key, path, location, size, time in (
                self.connection.rows(sql, parameters) if self._has_table() else ()
            )
        ]
