"""Recording that a regression is meant, and withdrawing that."""

import math
import time
from dataclasses import replace

from perfdb.errors import UsageError
from perfdb.project import Project
from perfdb.queries.compare.answer import Comparison
from perfdb.queries.compare.compare import Question, compare
from perfdb.queries.rules.acceptances import acceptances_between, standing_acceptances
from perfdb.queries.series.ancestry import Ancestry
from perfdb.safety.credentials import masked
from perfdb.safety.text import plain
from perfdb.store.acceptances import Acceptance, add_acceptances


def accept(project: Project, question: Question, reason: str, *, undo: bool) -> Comparison:
    """The comparison, cut down to the rows that were accepted or withdrawn."""
    reason = masked(plain(reason)).strip()
    if undo == bool(reason):
        raise UsageError("Say why the regression is accepted with --reason, or withdraw that with --undo.")
    found = compare(project, question)
    where = question.where
    assert found.head_commit
    if found.head_dirty:
        raise UsageError("Only a commit's regression can be accepted. Commit the changes, and measure again.")
    with project.store.writing() as writer:
        if undo:
            every, ancestry = standing_acceptances(project, writer), Ancestry(project, writer)
            standing = acceptances_between(every, ancestry, found.base_commit, found.head_commit)
            shown, accepted = {row.series for row in found.rows}, {one.series for one in standing}
            rows = [replace(row, accepted=None) for row in found.rows if row.series in accepted]
            records = [one._replace(reason=None, time=time.time()) for one in standing if one.series in shown]
        else:
            rows = [replace(row, accepted=reason) for row in found.rows if row.is_regression and not row.still_failing]
            levels = [row.level if math.isfinite(row.level or 0) else None for row in rows]
            records = [
                Acceptance(row.series, found.head_commit.name, level, reason, time.time())
                for row, level in zip(rows, levels, strict=True)
            ]
        if not rows:
            nothing = "has been accepted" if undo else "is worse, failed or missing"
            raise UsageError(
                f"Nothing in {found.base}..{found.head}{f' that matches {where}' * bool(where)} {nothing}."
            )
        add_acceptances(writer, records)
    return replace(found, rows=rows, notes=[], differences=[], means=[])
