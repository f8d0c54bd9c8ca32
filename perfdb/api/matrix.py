"""`matrix`: benchmarks by hardware, or by the values of a param."""

from __future__ import annotations

from typing import TYPE_CHECKING

from perfdb.api.base import DatabaseBase, Names, names

if TYPE_CHECKING:
    from perfdb.queries.matrix.pivot import Matrix
    from perfdb.queries.matrix.scaling import Scaling


class MatrixMethods(DatabaseBase):
    """The methods of `Database` that set hardware side by side."""

    def matrix(
        self,
        where: str = "",
        *,
        metric: str | None = None,
        baseline: str | None = None,
        commit: str | None = None,
        best: Names = (),
        ref: str | None = None,
    ) -> Matrix:
        """Benchmarks by hardware for one metric, at their latest results or at a commit.

        `baseline` is any unique part of a device's name. `best` names params over which each device's best is taken,
        among those that keep to the filter's constraints, such as `latency_p99<10ms`.
        """
        from perfdb.queries.matrix.pivot import matrix

        keys = names(best)
        return matrix(self._project, where, metric=metric, baseline=baseline, commit=commit, best=keys, ref=ref)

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
