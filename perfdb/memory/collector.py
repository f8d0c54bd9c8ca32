"""Results are many and hold no cycles, so Python's frequent search for cycles can take half of the time."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_WORTH_COLLECTING = 20_000


@contextmanager
def rare_collections() -> Iterator[None]:
    usual = gc.get_threshold()
    gc.set_threshold(200_000, 50, 50)
    try:
        yield
    finally:
        gc.set_threshold(*usual)


def collect_early() -> None:
    """For an idle moment in an interactive program, where the rare search would be a pause that is felt."""
    if gc.get_count()[0] > _WORTH_COLLECTING:
        gc.collect(0)
