"""`why`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from perfdb.api.base import AnyPath, DatabaseBase
from perfdb.errors import UsageError

if TYPE_CHECKING:
    from collections.abc import Sequence
    from threading import Event

    from perfdb.queries.why.answer import Explanation
    from perfdb.queries.why.stored import Profiled
    from perfdb.runners.launch.progress import OnProgress


class WhyMethods(DatabaseBase):
    """The method of `Database` that explains a change."""

    def why(
        self,
        commit: str = "",
        *,
        hardware: str = "",
        by: str = "",
        paths: tuple[AnyPath, AnyPath] | None = None,
        where: str = "",
        measure: bool = True,
        progress: OnProgress | None = None,
        cancel: Event | None = None,
    ) -> Explanation:
        """What accounts for the change between two sides, which are named as for `compare`, by their profiles.

        Of several benchmarks it explains the worst that has profiles. `paths` are two profiles, and need no database.
        With `measure`, it first takes the profiles that are missing of a benchmark that this user launched.
        """

        def take_profiles(workload: Profiled) -> Sequence[str]:
            from perfdb.runners.commands.profile import profile_missing
            from perfdb.runners.session import Session

            session = Session(self._project, progress, cancel)
            profile_missing(session, workload)
            report = session.report()
            return [*report.warnings, *(f"{one.launch.name}: {one.failure}" for one in report.failures)]

        if not all(isinstance(side, str) for side in (commit, hardware, by)):
            raise UsageError('Give the two sides as one text, such as "v1.0..v1.1".')
        if paths is None:
            from perfdb.queries.compare.compare import Question
            from perfdb.queries.why.stored import explain_question

            question = Question(commit, hardware, by, where=where)
            return explain_question(self._project, question, take_profiles if measure else None)
        if commit or hardware or by or where or isinstance(paths, str) or len(paths) != 2:
            raise UsageError("Give two profiles, or else commit, hardware or by.")
        from perfdb.queries.why.paths import explain_paths

        return explain_paths(self._project.folder, *paths)
