"""Diff: the table of `perfdb compare`, for two commits, devices, backends or values of a param."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import BindingType

from perfdb.errors import UsageError
from perfdb.queries.compare.answer import Comparison, ComparisonRow, Side
from perfdb.records import Series
from perfdb.report.charts.bars import Heap, draw_heaps
from perfdb.report.layouts.compare import comparison_sheet, preamble
from perfdb.report.layouts.compare_table import Room, row_name
from perfdb.report.sheet import Column, Sheet
from perfdb.report.words import device_word, show_spread, verdict_word
from perfdb.safety.text import count, shorten
from perfdb.terms.units import Scale, scale_for, show_change
from perfdb.tui.dialogs.prompts import Confirm
from perfdb.tui.dialogs.sides import ChosenSides, choose_sides
from perfdb.tui.keys import key
from perfdb.tui.names import brief_unit, caption, row_names
from perfdb.tui.palette import Part
from perfdb.tui.scope import Scope, flag, tell
from perfdb.tui.views.acts import accept
from perfdb.tui.views.base import NARROW, Start
from perfdb.tui.views.listed import SeriesView
from perfdb.tui.widgets.line import Line, dotted
from perfdb.tui.widgets.preview import Charted
from perfdb.tui.widgets.rows import Cell, Row, Rows

_VERDICT, _DEVICE, _METRIC, _BASE, _HEAD, _CHANGE = 0, 2, 3, 4, 5, 7
_ENOUGH_RUNS = 5
"""With fewer on a side, a histogram of runs says little, and that of their samples is drawn."""
_MOST_SAMPLES = 5000

Answer = tuple[Comparison, Rows[ComparisonRow], ChosenSides]


class DiffView(SeriesView[Answer, ComparisonRow]):
    label = "Diff"
    purpose = (
        "Two commits, devices, backends or values of a param, series by series. It opens on the last two measured "
        "commits. Below the table are the spread of each side and, on a wide screen, the history."
    )
    DEFAULT_CSS = "DiffView .notes { text-wrap: wrap; }"
    BINDINGS: ClassVar[list[BindingType]] = [
        key("enter", "enter", "History", "Open the history of this series"),
        key("c", "choose", "Choose", "Choose two commits, devices, backends or precisions"),
        key("x", "swap", "Swap", "Swap the two sides"),
        key("a", "show_all", "Unchanged", "Show the unchanged rows too, or hide them"),
        key("A", "accept", "Accept", "Accept this regression, or withdraw that"),
    ]

    def __init__(self, scope: Scope, span: str | None = None) -> None:
        """Of `A..B`, or else of the last two measured commits."""
        super().__init__(scope, plots=2)
        self.table.is_marked = lambda row: row.series in scope.marks
        self._sides = ChosenSides("commit", span) if span else None
        self._show_all = self._narrow = False
        self._notes, self._note_lines = Line(classes="notes"), 0

    def body(self) -> ComposeResult:
        yield from (self._notes, *super().body())

    def reload(self) -> None:
        self._narrow = self.app.size.width < NARROW
        super().reload()

    def fetch(self) -> Answer:
        sides, database = self._sides or self._last_two(), self.scope.database
        found = database.compare(sides.commit, by=sides.by, where=self.scope.where)
        return found, self._rows(found, sides), sides

    def present(self, answer: Answer) -> None:
        found, rows, _ = answer
        counts = Counter((row.verdict, row.suspect) for row in found.rows)
        tally = [
            (f"{number:,} {verdict}{'?' * suspect}", verdict_word(verdict, suspect=suspect).tone)
            for (verdict, suspect), number in counts.items()
        ]
        self.headline(f"{shorten(found.base, 24)}..{shorten(found.head, 24)}", *tally)
        notes: list[Part] = [*rows.shared, *((note, "doubt") for note in preamble(found))]
        length = sum(len(note) + 3 for note in (*rows.shared, *preamble(found)))
        self._note_lines = min(3, -(-length // (self.app.size.width - 8)))
        self._notes.show(*dotted(notes))
        self._notes.styles.height = self._note_lines
        self.show_rows(rows)
        if not found.rows:
            self.say_empty(*found.notes, "Press c to choose what to compare.")
        elif not rows.rows:
            self.say(f"Nothing changed: {len(found.rows):,} the same. Press a to show them, or c to compare others.")

    def reserved_lines(self) -> int:
        return self._note_lines

    def on_resize(self) -> None:
        super().on_resize()
        if self.answer and self._narrow != (self.app.size.width < NARROW):
            self._narrow = not self._narrow
            self.rearrange(self._with_new_rows)

    def preview_row(self, item: ComparisonRow) -> None:
        if not self.answer:
            return
        found, verdict, place = self.answer[0], verdict_word(item.verdict, suspect=item.suspect), self.place()
        facts: list[Part] = [
            (f"{verdict.text} {show_change(item.change)}".strip(), verdict.tone),
            " → ".join(_sides(item, _scale(item).show, spread=True)),
            (f"95%: {show_change(item.low)} to {show_change(item.high)}" * (item.low not in (None, item.high)), "dim"),
            (f"Accepted: {item.accepted}" * bool(item.accepted), "good"),
            *((note, "doubt") for note in item.notes or ["Not confirmed: r measures again."] * item.suspect),
        ]

        def charts() -> list[Charted]:
            heaps = partial(draw_heaps, self._heaps(found, item), item.series.unit)
            return [(heaps, None), self.history_figure(item.series, place)]

        self.preview.describe(caption(item.series), facts)
        self.preview.load((item.series, found.base, found.head), charts)

    def words(self) -> list[str]:
        sides = self.answer[2] if self.answer else self._sides or self._last_two()
        chosen = [*flag("--commit", sides.commit), *flag("--by", sides.by)]
        return ["compare", *chosen, *flag("--where", self.scope.where), *["--all"] * self._show_all]

    def laid_out(self, answer: Answer) -> tuple[Comparison, Sheet]:
        return answer[0], comparison_sheet(answer[0], Room(everything=self._show_all))

    def subject(self) -> Series | None:
        return self.item.series if self.item else None

    def place(self) -> str:
        return self.answer[0].head_commit.name if self.answer and self.answer[0].head_commit else ""

    def lone_run(self) -> str | None:
        return self.item.failed_run if self.item and not self.item.series.metric else None

    def beside(self) -> list[Series]:
        return [self.item.base_series] if self.item and self.item.base_series else []

    def rerun(self) -> bool:
        """A suspect that this user launched is settled at both commits, with the runs that the comparison fixed."""
        from perfdb.tui.job import confirming

        row, database = self.item, self.scope.database
        if not (self.answer and row and any(row.reruns) and self.answer[2].commit and database.launch_for(row.series)):
            return False
        found, _, sides = self.answer

        def offer(where: str) -> None:
            job = confirming(database, found, row, sides.commit, where)
            question = (
                f"Settle this with {count(row.reruns[0], 'run')} at {found.base} and {row.reruns[1]} at {found.head}?"
            )
            dialog = Confirm(question, f"$ {self.scope.command(job.words[0])}", "Start")
            self.app.push_screen(dialog, lambda yes: self.post_message(Start(job)) if yes else None)  # type: ignore[arg-type]

        self.scope.ask(self, lambda: database.filter_for(row.series), offer, lane="act")
        return True

    def action_choose(self) -> None:
        choose_sides(self, self.scope, self._compare)

    def action_swap(self) -> None:
        if self.answer:
            found, _, sides = self.answer
            if sides.commit and found.base_commit and found.head_commit:
                head = found.head_commit.name + "-dirty" * bool(found.head_dirty)
                sides = ChosenSides("commit", f"{found.base_commit.name}..{head}")
            self._compare(sides.swapped())

    def action_show_all(self) -> None:
        self._show_all = not self._show_all
        self.rearrange(self._with_new_rows)

    def action_accept(self) -> None:
        if self.answer and self.item and (span := self.answer[2].commit):
            accept(self, span, self.item.series, undo=bool(self.item.accepted))
        else:
            tell(self, "Only a regression between two commits can be accepted.")

    def _compare(self, sides: ChosenSides) -> None:
        self._sides = sides
        self.reload()

    def _with_new_rows(self, answer: Answer) -> Answer:
        found, _, sides = answer
        return found, self._rows(found, sides), sides

    def _last_two(self) -> ChosenSides:
        commits = self.scope.database.overview(ref=self.scope.ref).commits
        if len(commits) < 2:
            raise UsageError(
                f"A diff needs results at two commits, and there are results at {'one' if commits else 'none'}. "
                "Add more with perfdb ingest PATH --commit NAME, or press c to compare two devices or precisions."
            )
        return ChosenSides("commit", f"{commits[-2].name}..{commits[-1].name}")

    def _rows(self, found: Comparison, sides: ChosenSides) -> Rows[ComparisonRow]:
        longest = 7 if self._narrow else 16
        titles = ("base", "head") if max(len(found.base), len(found.head)) > longest else (found.base, found.head)
        columns = (
            Column("verdict"),
            Column("benchmark", shrinks=True),
            Column("hardware", shrinks=True),
            Column("metric", shrinks=True),
            *(Column(title, numeric=True, drop=1) for title in titles),
            Column("unit", shrinks=True, drop=1),
            Column("change", numeric=True),
            Column("runs", numeric=True, drop=2),
        )
        named = zip(found.rows, row_names([row.series for row in found.rows]), strict=True)
        kept = [(row, name) for row, name in named if self._show_all or row.verdict != "same"]
        rows = (self._row(rank, row, name, sides) for rank, (row, name) in enumerate(kept))
        return Rows(columns, rows, hoisted=(_DEVICE, _METRIC))

    def _row(self, rank: int, row: ComparisonRow, name: str, sides: ChosenSides) -> Row[ComparisonRow]:
        verdict, scale = verdict_word(row.verdict, suspect=row.suspect), _scale(row)
        cells: list[Cell] = [
            ("✓ accepted", "dim") if row.accepted else verdict,
            row_name(row, backend=False) if row.base_series and row.base_series.params != row.series.params else name,
            "" if sides.key == "hardware" else device_word(row.series),
            row.series.metric,
            *_sides(row, scale.number, spread=not self._narrow),
            (brief_unit(scale.label) if self._narrow else scale.label, "dim"),
            (show_change(row.change), verdict.tone),
            ("+".join(str(side.runs if side else 0) for side in (row.base, row.head)), "dim"),
        ]
        base, head = (side.value if side else None for side in (row.base, row.head))
        return Row(row.series, row, cells, {_VERDICT: rank, _BASE: base, _HEAD: head, _CHANGE: row.change})

    def _heaps(self, found: Comparison, row: ComparisonRow) -> list[Heap]:
        tone = verdict_word(row.verdict, suspect=row.suspect).tone
        named = [(found.base, row.base, "accent"), (found.head, row.head, "violet" if tone == "dim" else tone)]
        present = [(name, side, ink) for name, side, ink in named if side]
        few = all(len(side.run_ids) < _ENOUGH_RUNS for _, side, _ in present)
        samples = [self._samples(side, row.series) for _, side, _ in present] if few else []
        if samples and all(len(some) > 1 for some in samples):
            paired = zip(present, samples, strict=True)
            return [Heap(name, "samples", some, ink) for (name, _, ink), some in paired]
        return [Heap(name, count(side.runs, "run"), side.values, ink) for name, side, ink in present]

    def _samples(self, side: Side, series: Series) -> Sequence[float]:
        """After warm-up, and evenly thinned."""
        runs = (self.scope.database.show(id).run for id in dict.fromkeys(side.run_ids))
        timed = [one.samples[one.warmup :] for run in runs for one in run.results if one.metric == series.metric]
        return [value for some in timed for value in some[:: len(some) // _MOST_SAMPLES + 1]]


def _scale(row: ComparisonRow) -> Scale:
    return scale_for(row.series.unit, *(side.value for side in (row.base, row.head) if side))


def _sides(row: ComparisonRow, show: Callable[[float], str], *, spread: bool) -> tuple[str, str]:
    def shown(side: Side | None, absent: str) -> str:
        return f"{show(side.value)} {show_spread(side.spread) * spread}".strip() if side else absent

    return shown(row.base, "none"), shown(row.head, "failed" if row.verdict == "failed" else "none")
