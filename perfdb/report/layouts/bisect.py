"""Lays out `bisect`."""

from perfdb.queries.compare.answer import ComparisonRow
from perfdb.report.layouts.judge.why import cause_words
from perfdb.report.sheet import Block, Column, Sheet, Table, TableCell, Toned
from perfdb.report.words import SUBJECT, series_title, show_spread, verdict_word
from perfdb.runners.bisect.answer import Bisection, Probe
from perfdb.safety.text import count, shorten
from perfdb.terms.units import Scale, scale_for, show_change


def bisection_sheet(bisection: Bisection) -> Sheet:
    """The commit that was found, or why none was, over each commit that was measured."""
    culprit, series = bisection.culprit, bisection.series
    sheet: list[Block] = []
    if culprit and bisection.step:
        subject = "your uncommitted changes" if culprit.dirty else culprit.commit.subject
        sheet += [Toned(f"Found {culprit.name}: {subject}", "strong"), _verdict("From its parent", bisection.step)]
    else:
        sheet += [Toned("Cannot tell.", "strong"), bisection.reason]
    if bisection.ends:
        sheet.append(_verdict(f"{bisection.base.name}..{bisection.head.name}", bisection.ends))
    sheet += bisection.notes
    if reused := sum(probe.reused for probe in bisection.probes):
        advice = "If a variable, a library or the data has changed since, add --fresh."
        sheet.append(Toned(f"It reused {count(reused, 'earlier run')}. {advice}", "doubt"))
    values = [probe.value for probe in bisection.probes if probe.value is not None]
    scale = scale_for(series.unit if series else "", *values)
    columns = (
        Column("commit"),
        Column("level"),
        Column("median", numeric=True),
        Column("spread", numeric=True, drop=4),
        Column("runs", numeric=True),
        Column("reused", numeric=True, drop=3),
        SUBJECT,
    )
    rows = [_probe_cells(probe, scale, found=probe.revision == culprit) for probe in bisection.probes]
    sheet += ["", series_title(series), Table(columns, rows)] if series else []
    if culprit and (explanation := bisection.explanation):
        reason = cause_words(explanation, explanation.causes[0]) if explanation.causes else "no operator stands out"
        sheet += ["", Toned(f"The reason in {culprit.name}: {reason}.", "strong")]
    return sheet


def _verdict(title: str, row: ComparisonRow) -> Toned:
    word = verdict_word(row.verdict, suspect=row.suspect)
    interval = f" ({show_change(row.low)} to {show_change(row.high)})" * (row.low is not None)
    return Toned(f"{title}: {word.text}, {row.series.metric} {show_change(row.change)}{interval}", word.tone)


def _probe_cells(probe: Probe, scale: Scale, *, found: bool) -> list[TableCell]:
    return [
        Toned(probe.revision.name, "strong" if found else ""),
        Toned(f"{probe.level or ''}{' ←' * found}", "doubt" if probe.failure else ""),
        "" if probe.value is None else scale.show(probe.value),
        show_spread(probe.spread),
        str(len(probe.values)),
        str(probe.reused or ""),
        shorten(probe.failure or ("" if probe.revision.dirty else probe.revision.commit.subject), 72),
    ]
