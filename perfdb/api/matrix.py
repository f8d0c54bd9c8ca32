"""`matrix` and `frontier`: setups side by side."""

from __future__ import annotations

from typing import TYPE_CHECKING

from perfdb.api.base import DatabaseBase, Names, names

if TYPE_CHECKING:
    from perfdb.queries.frontier import Frontier
    from perfdb.queries.matrix.answer import Matrix
    from perfdb.queries.matrix.scaling import Scaling


class MatrixMethods(DatabaseBase):
    """The methods of `Database` that set setups side by side."""

    def matrix(
        self,
        where: str = "",
        *,
        metric: str | None = None,
        rows: Names = (),
        columns: Names = (),
        baseline: str | None = None,
        commit: str | None = None,
        best: Names = (),
        everything: bool = False,
        ref: str | None = None,
    ) -> Matrix:
        """One metric with any keys down and across, at the latest results or at a commit.

        `baseline` is any unique part of a column's name. `best` names params over which each cell's best is taken,
        among those that keep to the filter's constraints, such as `latency_p99<10ms`. `everything` gives side
        experiments and tuned settings rows of their own.
        """
        from perfdb.queries.matrix.pivot import MatrixQuestion, matrix

        keys = names(rows), names(columns), names(best)
        return matrix(self._project, MatrixQuestion(where, metric, *keys, baseline, commit, ref, everything))

    def scaling(
        self,
        where: str = "",
        *,
        across: str = "batch_size",
        metric: str | None = None,
        commit: str | None = None,
        ref: str | None = None,
    ) -> Scaling:
        """Throughput (or `metric`) and latency against a numeric param, one curve for each workload."""
        from perfdb.queries.matrix.scaling import scaling

        return scaling(self._project, where, across=across, metric=metric, commit=commit, ref=ref)

    def frontier(
        self,
        where: str = "",
        *,
        x: str | None = None,
        y: str | None = None,
        commit: str | None = None,
        ref: str | None = None,
    ) -> Frontier:
        """Each setup's curve between two metrics, and the best point that keeps to the filter's constraints."""
        from perfdb.queries.frontier import frontier

        return frontier(self._project, where, x, y, commit, ref)
