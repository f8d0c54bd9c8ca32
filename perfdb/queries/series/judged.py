"""What a row of `compare` and a row of `changes` have in common: a verdict, and how it is spelled and ranked."""

from itertools import compress

from perfdb.stats.verdicts.verdict import CHANGES, Verdict

MARKS = ("confirmed", "suspect", "accepted")
WORST_FIRST = ("worse", "failed", "missing", "worse?", "changed", "changed?", "better", "better?", "unsure", "added")


class Judged:
    """The base of rows that carry a verdict."""

    __slots__ = ()
    verdict: Verdict
    confirmed: bool
    accepted: str | None

    @property
    def suspect(self) -> bool:
        """It seems to have changed, but noise could still explain that."""
        return self.verdict in CHANGES and not self.confirmed

    @property
    def word(self) -> str:
        """The verdict, with a question mark for a suspect."""
        return self.verdict + "?" * self.suspect

    @property
    def states(self) -> list[str]:
        """What `is:` can ask of it."""
        return [self.verdict, *compress(MARKS, (self.confirmed, self.suspect, self.accepted is not None))]
