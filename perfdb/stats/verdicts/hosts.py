"""What each host adds to a series, and how much doubt remains where the two sides ran on different hosts."""

from typing import NamedTuple

import numpy as np

from perfdb.stats.distributions import Floats, Indexes, Mask, f_tail
from perfdb.stats.verdicts.jobs import BASE, HEAD, Jobs, groups, sums
from perfdb.stats.verdicts.variances import Variance

HOST_NOISE, _HOSTS_SEEN = 0.03, 5
"""The deviation between hosts that is assumed until so many have been seen. Twenty H100 machines showed up to 3.7%."""
_CLEARLY = 0.01
"""The chance, by an F test, below which hosts are taken to differ."""
_SWEEPS = 20


class HostEffects(NamedTuple):
    """`offset` is by job, and the rest by series."""

    offset: Floats
    """What the job's host adds; 0 unless hosts recur."""
    used_by_jobs: Floats
    used_by_commits: Floats
    """The degrees of freedom that learning the offsets took from those two levels of noise."""
    doubt: Variance
    """What hosts add to the difference between the sides, beyond what the other levels of noise hold."""
    differ: Mask
    """The sides did not run on the same hosts."""
    is_assumed: Mask
    """One of them is new, and too few hosts were seen to show how hosts differ."""


def host_effects(jobs: Jobs, levels: Indexes) -> HostEffects:
    """Fits each job's mean as its level plus its host's offset. `levels` is a table of series by commit."""
    # A visit is all that one host ran of a series at one commit. Only visits at other commits tell host from day.
    first, visit = groups(jobs.series, jobs.column, jobs.host)
    series, column, runs = jobs.series[first], jobs.column[first], sums(visit, jobs.runs)
    mean = sums(visit, jobs.runs * jobs.mean) / runs
    first_visit, host = groups(series, jobs.host[first])
    owner, level = series[first_visit], groups(series, levels[series, column])[1]
    level_size, host_size, pair = np.bincount(level)[level], np.bincount(host), groups(level, host)[1]
    between = np.minimum(sums(series, 1 / np.bincount(pair)[pair] - 1 / level_size).round(), np.bincount(owner) - 1)
    within = sums(series, 1 - 1 / level_size).round() - between

    def about_level(values: Floats) -> Floats:
        return values - sums(level, values)[level] / level_size

    offset = np.zeros(len(owner))
    for _ in range(_SWEEPS if (between * within).any() else 0):
        offset += sums(host, about_level(mean - offset[host])) / host_size
    whole, left = sums(series, about_level(mean) ** 2), sums(series, about_level(mean - offset[host]) ** 2)
    rest = left / np.maximum(within, 1) + 1e-30

    age = column - jobs.shape[1]
    share = runs / jobs.by_commit(jobs.runs)[series, column]
    imbalance = sums(host, share * (age == HEAD) - share * (age == BASE)).round(9) ** 2
    is_named = sums(series, (jobs.host[first] == 0) & (age >= BASE)) == 0
    differ = is_named & (sums(owner, imbalance) > 0)
    is_few = between + 1 < _HOSTS_SEEN
    ratio = (whole - left) / (np.maximum(between, 1) * rest)
    is_clear = f_tail(ratio, np.maximum(between, 1), np.maximum(within, 1)) < _CLEARLY
    # Learning an offset costs a degree of freedom, which is little unless there are many hosts.
    is_learnt = (between * within > 0) & (is_clear | (is_few & (within >= between)))
    by_commits = np.clip(sums(series, share / host_size[host]) - 1, 0, between)

    # A host counts as known once it has been seen on the base's level. Before that, a step may have hidden its offset.
    is_known = sums(host, levels[series, column] == levels[series, BASE]) > 0
    new = sums(owner, imbalance * ~is_known) * differ
    is_assumed = (new > 0) & is_few
    # Where no offset is learnt, the noise between jobs and commits already holds that of the hosts seen.
    spread = np.maximum(is_learnt * (whole / np.maximum(between + within, 1) - rest), is_assumed * HOST_NOISE**2)
    offset_error = rest[owner] / np.maximum(sums(host, age != HEAD), 1)
    known = sums(owner, sums(host, share * (age == HEAD)) ** 2 * offset_error * is_known)
    doubt = known * is_learnt + spread * new * (1 + 1 / (between + 1))
    freedom = np.where(new > 0, np.maximum(between, is_assumed * _HOSTS_SEEN), within)
    offsets = (offset * is_learnt[owner])[host][visit]
    used = (between - by_commits) * is_learnt, by_commits * is_learnt
    return HostEffects(offsets, *used, Variance(doubt, freedom), differ, is_assumed)
