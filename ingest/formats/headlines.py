"""Completes a result at the end of its run, when its headline and the length of its warm-up are known."""

from dataclasses import replace

from perfdb.ingest.results import reduce
from perfdb.records import Result


def has_headline(found: Result) -> bool:
    """Whether the value was printed on a line of its own, and not worked out from the samples."""
    return found.line != found.sample_lines[-1]


def with_samples_of(logged: Result, headline: Result) -> Result:
    """A printed headline together with the readings that were logged on the way to it."""
    return replace(
        headline, samples=logged.samples, steps=logged.steps, sample_lines=logged.sample_lines, warmup=logged.warmup
    )


def with_warmup(found: Result, count: int) -> Result:
    """The result with its first `count` samples as warm-up. Without a headline, its value is the median of the rest."""
    if not found.samples:
        return found
    count = min(count, len(found.samples) - 1)
    value = found.value if has_headline(found) else reduce(found.samples[count:], "median")
    return replace(found, warmup=count, value=value)
