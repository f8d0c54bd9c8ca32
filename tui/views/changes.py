"""Changes: what got worse, where, and since which commit."""

import time
from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

from textual.binding import BindingType
from textual.message import Message

from perfdb.git import short_name
from perfdb.queries.changes.answer import Change, Changes, Finding
from perfdb.records import Series
from perfdb.report.layouts.changes import change_levels, change_range, change_state, change_word, changes_sheet
from perfdb.report.sheet import Column, Sheet, Toned
from perfdb.report.words import device_word, show_spread
from perfdb.safety.text import count
from perfdb.terms.times import show_age
from perfdb.terms.units import show_change
from perfdb.tui.keys import key
from perfdb.tui.names import caption, row_names
from perfdb.tui.palette import Part
from perfdb.tui.scope import Scope, checkpoint, tell
from perfdb.tui.views.listed import SeriesView
from perfdb.tui.widgets.rows import Cell, Row, Rows, Trend

_COLUMNS = (
    Column("verdict"),
    Column("benchmark", shrinks=True),
    Column("hardware", shrinks=True),
    Column("metric", shrinks=True),
    Column("change", numeric=True),
    Column("level", numeric=True, drop=4),
    Column("trend", drop=2),
    Column("since", shrinks=True, drop=1),
    Column("subject", shrinks=True, drop=3),
)
_VERDICT, _CHANGE, _SINCE = 0, 4, 7
_BAR_CELLS = 30


class ChangeEntry(NamedTuple):
    finding: Finding
    change: Change


@dataclass
class Judged(Message):
    done: int
    total: int


class ChangesView(SeriesView[Changes, ChangeEntry]):
    label = "Changes"
    purpose = (
        "Steps, drift and failures in every history, worst first. Series that moved at one commit fold into one row, "
        "marked ×N. The sign is the raw change, and the word says whether it is good."
    )
    BINDINGS: ClassVar[list[BindingType]] = [
        key("enter", "enter", "History", "Open the history of this series, at the change"),
        key("o", "fold", "Unfold", "Unfold or fold the series that moved with this one"),
        key("d", "diff", "Diff", "Compare the commits on either side of this change"),
        key("a", "fold_all", "", "Unfold or fold every row"),
        key("A", "accept", "", "Accept this regression, so that perfdb check passes it; or undo that"),
    ]

    def __init__(self, scope: Scope) -> None:
        super().__init__(scope)
        self.table.is_marked = lambda entry: entry.change.series in scope.marks
        self._unfolded: bool | None = None
        """For every finding but those in `_toggled`. The first answer decides, by whether all of it fits."""
        self._toggled: set[Hashable] = set()

    def fetch(self) -> Changes:
        def progress(done: int, total: int, _: str) -> None:
            checkpoint()
            self.post_message(Judged(done, total))

        return self.scope.database.changes(self.scope.where, ref=self.scope.ref, progress=progress)

    def on_judged(self, message: Judged) -> None:
        if self.answer is None and message.done < message.total and not self.settled:
            filled = _BAR_CELLS * message.done // message.total
            bar = "━" * filled + "┄" * (_BAR_CELLS - filled)
            self.say(f"Looking for changes {bar} {message.done:,} of {message.total:,} series")

    def present(self, answer: Changes) -> None:
        if self._unfolded is None and answer.findings:
            self._unfolded = len(answer.rows) <= self.app.size.height // 2
        self.headline(*_headline(answer))
        self.show_rows(self._rows(answer))
        if not answer.findings:
            self.say_empty(*_why_none(answer), *answer.notes)

    def preview_row(self, item: ChangeEntry) -> None:
        change, place = item.change, self.place()
        self.preview.describe(caption(change.series), _story(item))
        self.preview.load(change.series, lambda: [self.history_figure(change.series, place)])

    def words(self) -> list[str]:
        return ["changes", *self.scope_words()]

    def laid_out(self, answer: Changes) -> tuple[Changes, Sheet]:
        return answer, changes_sheet(answer, everything=True)

    def subject(self) -> Series | None:
        return self.item.change.series if self.item else None

    def place(self) -> str:
        change = self.item.change if self.item else None
        return (change.commit.name if change.commit else change.run or "") if change else ""

    def lone_run(self) -> str | None:
        return self.item.change.run if self.item and not self.item.change.series.metric else None

    def action_fold(self) -> None:
        if self.answer and (entry := self.item):
            self._toggled ^= {_finding_key(entry.finding)}
            self._refold(self.answer, entry.finding)

    def action_fold_all(self) -> None:
        if self.answer and (entry := self.item):
            self._unfolded, self._toggled = not self._unfolded, set()
            self._refold(self.answer, entry.finding)

    def action_diff(self) -> None:
        from perfdb.tui.views.diff import DiffView

        if span := self._span():
            self.open(DiffView(self.scope, span))

    def action_accept(self) -> None:
        from perfdb.tui.views.acts import accept

        if (span := self._span()) and self.item:
            accept(self, span, self.item.change.series, undo=self.item.change.accepted is not None)

    def _span(self) -> str:
        change = self.item.change if self.item else None
        if change and change.previous and change.commit:
            return f"{change.previous.name}..{change.commit.name}"
        tell(self, "That needs a change with a commit on either side.")
        return ""

    def _refold(self, answer: Changes, finding: Finding) -> None:
        self.table.place_cursor(self.table.index_of((_finding_key(finding), finding.lead.series)) or 0)
        self.show_rows(self._rows(answer))

    def _rows(self, answer: Changes) -> Rows[ChangeEntry]:
        entries = []
        for finding in answer.findings:
            unfolded = bool(self._unfolded) != (_finding_key(finding) in self._toggled)
            entries += [ChangeEntry(finding, change) for change in finding.changes[: None if unfolded else 1]]
        names = row_names([entry.change.series for entry in entries], answer.distinctions)
        return Rows(_COLUMNS, map(_row, range(len(entries)), entries, names))


def _finding_key(finding: Finding) -> Hashable:
    lead = finding.lead
    return lead.commit or lead.run, lead.kind, lead.verdict, lead.undone


def _row(rank: int, entry: ChangeEntry, name: str) -> Row[ChangeEntry]:
    finding, change = entry
    word, leads = change_word(change), change is finding.lead
    word = word if change.accepted is None else Toned("✓ accepted", "dim")
    many = f" ×{len(finding.changes):,}" * (len(finding.changes) > 1)
    branch = "└" if change is finding.changes[-1] else "├"
    since = change.previous if change.kind == "drift" else change.commit
    remark = "drift" if change.kind == "drift" else change.reason or (change.commit.subject if change.commit else "")
    remark = remark if change.accepted is None else f"accepted: {change.accepted}"
    cells: list[Cell] = [
        (word.text + many, word.tone) if leads else (f"{branch}{word.text[1:]}", "dim"),
        name,
        device_word(change.series),
        change.series.metric,
        (show_change(change.change), word.tone),
        (change_levels(change), "dim"),
        Trend(change.trend, word.tone),
        (short_name(since), "" if leads else "dim"),
        ("since undone" if change.undone else remark) * leads,
    ]
    numbers = {_VERDICT: rank, _CHANGE: change.change, _SINCE: change.time}
    return Row((_finding_key(finding), change.series), entry, cells, numbers)


def _headline(changes: Changes) -> list[Part]:
    """It counts series, as the command does."""
    states = dict.fromkeys((change_state(one), change_word(one).tone, one.series) for one in changes.rows)
    counts = Counter((state, tone) for state, tone, _ in states)
    parts: list[Part] = [(f"{number:,} {state}", tone) for (state, tone), number in counts.items()]
    quiet = {"steady": changes.steady, "too new to judge": changes.too_new, "in no known order": changes.unordered}
    parts += [f"{number:,} {state}" for state, number in quiet.items() if number]
    context = ", ".join(filter(None, (changes.ref, show_age(changes.newest_time, time.time()))))
    return [*parts, (f"at {short_name(changes.newest)}{f' ({context})' * bool(context)}" * bool(changes.newest), "dim")]


def _story(entry: ChangeEntry) -> list[Part]:
    finding, change = entry
    word, points = change_word(change), count(change.held, "point")
    lasted = {"drift": f"drift over {points}", "step": f"held for {points}"}.get(change.kind, "")
    return [
        (f"{word.text} {show_change(change.change)}".strip(), word.tone),
        change.reason or "",
        f"accepted: {change.accepted}" * (change.accepted is not None),
        change_levels(change),
        f"in {change_range(change)}",
        change.commit.subject if change.commit and change.kind != "drift" else "",
        (lasted + ", since undone" * change.undone, "dim"),
        (f"noise {show_spread(change.noise)}" * ((change.noise or 0) >= 0.0005), "dim"),
        ("It rests on few runs: r measures again." * change.suspect, "doubt"),
        (finding.note, "doubt"),
    ]


def _why_none(changes: Changes) -> list[str]:
    reasons = {
        f"No changes: {changes.steady:,} series steady over {count(changes.commits, 'commit')}.": changes.steady,
        f"{changes.too_new:,} series too new to judge: a history needs about six commits.": changes.too_new,
        "Press 3 to compare two commits, or 2 to browse.": changes.too_new and changes.commits > 1,
        "Name each run's commit with: perfdb ingest PATH --commit NAME": changes.too_new and not changes.commits,
    }
    return [reason for reason, applies in reasons.items() if applies]
