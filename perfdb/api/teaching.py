"""The formats that perfdb knows, and drafts of new ones."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from perfdb.api.base import AnyPath, Opened

if TYPE_CHECKING:
    from perfdb.queries.formats import Draft, FormatList


class Teaching(Opened):
    def formats(self) -> FormatList:
        """Every format that ingest reads here: built in, from packages, and from the rule files of perfdb.yaml."""
        from perfdb.queries.formats import format_list

        return format_list(self._project)

    def suggest_format(self, path: AnyPath) -> Draft:
        """A draft rule for a log, from the labelled numbers in it. Nothing is written."""
        from perfdb.queries.formats import draft_for

        return draft_for(self._project, os.fspath(path))
