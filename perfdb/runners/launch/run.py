"""How many processes are run, and in what order."""

from collections.abc import Sequence

from perfdb.errors import UsageError
from perfdb.runners.launch.checkout import Revision
from perfdb.runners.launch.launch import Launch

Turn = tuple[Launch, Revision | None]
"""One process to run: in the revision's tree, or with None in the checkout itself."""


def in_turns(launches: Sequence[Launch], revisions: Sequence[Revision | None], runs: int) -> list[Turn]:
    """Order the runs A B, B A, A B and so on, so that drift and any cost of going first fall on both sides alike."""
    return [
        (launch, revision)
        for lap in range(runs)
        for launch in launches
        for revision in (reversed(revisions) if lap % 2 else revisions)
    ]


def check_runs(runs: int) -> None:
    """Raise an error if `--runs` is out of range."""
    if not 1 <= runs <= 10_000:
        raise UsageError(f"--runs is a number of processes from 1 to 10,000, not {runs}.")
