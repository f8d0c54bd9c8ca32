"""The model of noise: runs vary within a job, jobs within a commit, and commits about their level."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from perfdb.stats.distributions import Floats, Mask
from perfdb.stats.verdicts.evidence import LEAST_HISTORY, SeriesEvidence
from perfdb.stats.verdicts.hosts import HostEffects, host_effects
from perfdb.stats.verdicts.jobs import BASE, Jobs
from perfdb.stats.verdicts.levels import Levels, levels_of
from perfdb.stats.verdicts.variances import Variance, moderated, total

_LEAST_NOISE = 0.003
"""No timing is taken to be steadier than this, however well its runs happened to agree."""


class Noise(NamedTuple):
    """The fitted model of a suite. Tables are of series by commit; the rest is by series."""

    runs: Floats
    """A table of how many runs there are; NaN before a series' first commit."""
    means: Floats
    """A table of their mean, less their hosts' offsets."""
    scatter: Floats
    """A table of the variance of that mean, as its own runs alone suggest."""
    repeats: Variance
    """A table of the same, from all the series' runs within jobs and jobs within commits."""
    run: Variance
    """Of one run within its job, as measured."""
    commit: Variance
    """Of a commit's mean about its level, from all causes, as history shows it."""
    least: Floats
    """The smallest variance that is believed of one run, or of one commit."""
    levels: Levels
    hosts: HostEffects
    has_history: Mask


def fit_noise(suite: Sequence[SeriesEvidence], jobs: Jobs) -> Noise:
    """Measures each level of noise from the repeats and the history together."""
    digits = np.array([one.resolution for one in suite]) / np.where(
        jobs.unit, jobs.unit, [one.head[0] for one in suite]
    )
    least = (_LEAST_NOISE * np.array([one.sway for one in suite])) ** 2 + np.minimum(digits, 1) ** 2 / 12
    runs, job_counts = jobs.by_commit(jobs.runs), jobs.by_commit(jobs.runs > 0)
    runs[runs == 0] = np.nan
    has_history = np.count_nonzero(job_counts[:, :BASE], axis=1) >= LEAST_HISTORY

    means = jobs.by_commit(jobs.runs * jobs.mean) / runs
    levels = levels_of(means, least, has_history)
    hosts = host_effects(jobs, levels.numbers)
    if hosts.offset.any():  # The hosts' differences may have hidden a step, which in turn blurred their offsets.
        levels = levels_of(means - jobs.by_commit(jobs.runs * hosts.offset) / runs, least, has_history)
        hosts = host_effects(jobs, levels.numbers)
        means = means - jobs.by_commit(jobs.runs * hosts.offset) / runs
        levels = levels_of(means, least, has_history, levels.numbers)

    spreads = np.array([one.spread or 0.0 for one in suite])
    run = moderated(jobs.by_series(jobs.squares), jobs.by_series(jobs.runs - 1), spreads)
    hints = np.where(run.freedom > 0, np.sqrt(run.value), spreads)
    apart = (jobs.mean - hosts.offset - means[jobs.series, jobs.column]) ** 2
    freedom = np.maximum(job_counts - 1, 0).sum(1)
    job = moderated(jobs.by_series(apart), np.maximum(freedom - hosts.used_by_jobs, freedom > 0), hints)
    job_alone = np.maximum(job.value - run.value * jobs.by_series(1 / jobs.runs) / job_counts.sum(1), 0)
    freedom = np.maximum(np.nansum(1 - 1 / levels.sizes, 1) - hosts.used_by_commits, 1)
    commit = moderated(np.nansum(levels.tamed**2, 1), freedom * has_history, hints)

    counted = runs.copy()
    counted[:, :BASE] *= [[one.runs_each] for one in suite]
    of_runs = Variance(np.maximum(run.value, least)[:, None] / counted, run.freedom[:, None] + job.freedom[:, None])
    of_jobs = Variance(job_alone[:, None] * jobs.by_commit(jobs.runs**2) / runs**2, job.freedom[:, None])
    scatter = jobs.by_commit(jobs.squares + jobs.runs * apart) / (runs * np.maximum(runs - 1, 1))
    return Noise(runs, means, scatter, total(of_runs, of_jobs), run, commit, least, levels, hosts, has_history)
