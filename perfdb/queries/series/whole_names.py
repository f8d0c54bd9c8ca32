"""For the commands that show one thing closely, a word that is a benchmark's whole name means that one alone."""

from perfdb.queries.series.selection import Selection
from perfdb.records import Series


def named_exactly(selection: Selection) -> dict[int, Series]:
    """`resnet` leaves out resnet50 if there is a benchmark called resnet; `resnet*` keeps both."""
    words = {value for term in selection.terms if term.key is None and len(term.values) == 1 for value in term.values}
    return {id: series for id, series in selection.series.items() if series.benchmark in words} or selection.series
