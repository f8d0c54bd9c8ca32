"""Launch: how far a measurement has come, and at its end the verdict."""

from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import VerticalScroll

from perfdb.errors import UsageError
from perfdb.report.layouts.judge.compare import comparison_sheet
from perfdb.report.layouts.run import failure_sheet, progress_parts, run_sheet
from perfdb.report.renderers.cells import status_line
from perfdb.report.renderers.text import sheet_lines
from perfdb.report.sheet import Sheet, Toned
from perfdb.runners.launch.outcomes import RunReport
from perfdb.tui.job import BackgroundLaunch
from perfdb.tui.keys import key
from perfdb.tui.palette import BREAK, Part
from perfdb.tui.scope import Scope
from perfdb.tui.views.base.view import View
from perfdb.tui.views.show import RunView
from perfdb.tui.widgets.line import Paragraph

_RUNS_IN_SIGHT = 5


class LaunchView(View[BackgroundLaunch]):
    """The runs go on while you browse, and r comes back here. Each is stored as it ends."""

    label = "Launch"
    filtered = False
    DEFAULT_CSS = "LaunchView VerticalScroll { scrollbar-size-vertical: 1; }"
    BINDINGS: ClassVar[list[BindingType]] = [
        key("c", "cancel", "Cancel", "Stop the process, and all that it started; finished runs are kept"),
        key("enter", "enter", "Runs", "Open the runs that it made"),
    ]

    def __init__(self, scope: Scope, job: BackgroundLaunch) -> None:
        super().__init__(scope)
        self._job, self._text = job, Paragraph()

    def body(self) -> ComposeResult:
        yield VerticalScroll(self._text)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return {"cancel": self._job.running, "enter": bool(self._job.report)}.get(action, True)

    def fetch(self) -> BackgroundLaunch:
        return self._job

    def present(self, answer: BackgroundLaunch) -> None:
        job, width = answer, self.app.size.width - 4
        lines: list[list[Part]] = [[("$ ", "key"), (self.scope.command(words), "dim")] for words in job.words[:3]]
        lines += [[], *(_under_way(job, width, self.app.size.height) if job.running else _outcome(job, width))]
        self.headline(job_state(job))
        self._text.show(*[part for line in lines for part in (BREAK, *line)][1:])

    def words(self) -> list[str]:
        return list(self._job.words[0])

    def laid_out(self, answer: BackgroundLaunch) -> tuple[RunReport, Sheet]:
        if answer.report is None:
            raise UsageError("There is nothing to export until the runs have ended.")
        return answer.report, run_sheet(answer.report)

    def action_cancel(self) -> None:
        self._job.cancel.set()
        self.present(self._job)

    def action_enter(self) -> None:
        outcomes = self._job.report.outcomes if self._job.report else ()
        if ids := [run.id for outcome in outcomes for run in outcome.runs]:
            self.open(RunView(self.scope, ids))


def job_state(job: BackgroundLaunch) -> tuple[str, str]:
    """A word or two on how the launch stands, with its tone."""
    if job.running:
        counted = f" {job.progress.done}/{job.progress.total}" if job.progress else ""
        return ("stopping" if job.cancel.is_set() else f"measuring{counted}"), "doubt"
    if job.error or (job.report and job.report.failures):
        return "! failed", "bad"
    return ("cancelled", "doubt") if job.report and job.report.cancelled else ("✓ done", "good")


def _under_way(job: BackgroundLaunch, width: int, height: int) -> list[list[Part]]:
    if (progress := job.progress) is None:
        return [["Starting…"]]
    within = min(1, progress.step / progress.steps) if progress.steps and progress.phase == "measure" else 0
    filled = round(width * min(1, (progress.done + within) / max(1, progress.total)))
    lines: list[list[Part]] = [[("━" * filled, "accent"), ("┄" * (width - filled), "faint")]]
    lines += [[(status_line(*progress_parts(progress), width), "strong")], []]
    for one in job.ended[-_RUNS_IN_SIGHT:]:
        lines.append([(status_line(*progress_parts(one), width), "bad" if one.phase == "failed" else "")])
    lines += [[(warning, "doubt")] for warning in progress.warnings]
    tail = progress.tail[-max(1, height - len(lines) - 9) :]
    lines.append([])
    lines += [[("│ ", "faint"), (line[: width - 2], "dim")] for line in tail]
    return lines


def _outcome(job: BackgroundLaunch, width: int) -> list[list[Part]]:
    if job.report is None:
        return [[(job.error, "bad")]]
    sheet = [*run_sheet(job.report), *failure_sheet(job.report.failures)]
    if job.verdict and job.verdict is not job.report.comparison:
        sheet += ["", *comparison_sheet(job.verdict, everything=True)]
    elif job.report.measurements and not job.verdict and not job.report.cancelled:
        sheet += ["", "No earlier commit has results of it, so there is no verdict."]
    sheet += [Toned(warning, "doubt") for warning in (*job.report.warnings, job.error) if warning]
    return [list(line) for line in sheet_lines(sheet, width)]
