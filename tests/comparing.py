"""Rows in perfdb's own format, for the tests of comparisons."""

from itertools import count

_RUNS = count(1)
WOBBLE = (1.002, 0.997, 1.004, 0.999, 0.996, 1.001, 1.003, 0.998)


def runs(commit, *values, benchmark="encoder", metric="latency", unit="ms", hardware="L4", **facts):
    """One run for each value."""
    row = {"benchmark": benchmark, "hardware": hardware, "commit": commit, "metric": metric, "unit": unit} | facts
    return [{"run": f"{next(_RUNS):016x}", **row, "value": value} for value in values]


def steady(commit, level, times=6, **facts):
    """Runs that vary by a few tenths of a percent."""
    return runs(commit, *(level * wobble for wobble in WOBBLE[:times]), **facts)


def store(db, write, *groups):
    db.ingest(write(f"run-{next(_RUNS)}.jsonl", [row for group in groups for row in group]))


def verdicts(comparison):
    return {row.series.benchmark: row.verdict + "?" * row.suspect for row in comparison.rows}
