"""SambaFlow's example applications on SambaNova DataScale systems."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from perfdb.ingest.document import Document
from perfdb.ingest.figures import Figures, LabelMeaning
from perfdb.ingest.format import Format
from perfdb.ingest.text.arguments import numbers_of_dict
from perfdb.ingest.text.failures import CrashWatch
from perfdb.ingest.text.numbers import NUMBER
from perfdb.ingest.text.quoted_lines import console_lines
from perfdb.records import Origin, Run
from perfdb.terms.times import time_or_none

_STEP = re.compile(r"\|local_step:\d+\|global_step:(\d{1,12})\|")
_PAIR = re.compile(rf"(\w{{1,40}}):({NUMBER})\|")
_STAMP = re.compile(r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d")
_PLATFORM = re.compile(r"Platform: DataScale (SN\d\dL?)")
_WORKERS = re.compile(r"Measuring per?formance with world size: +(\d+)")
_TIME, _RATE, _LOSS = LabelMeaning("time", "s"), LabelMeaning("throughput", "samples/s"), LabelMeaning("loss")
_STEP_FIGURES = {"steps_per_second": LabelMeaning("throughput[steps]", "steps/s", warmup=1), "step_loss": _LOSS}
_FINAL_FIGURES = {
    "e2e_train_time": _TIME,
    "final_loss": _LOSS,
    "training_samples_per_second": _RATE,
    "training_tokens_per_second(exclude warmup overhead)": LabelMeaning("throughput", "tokens/s"),
    "e2e_training_tokens_per_second": LabelMeaning("throughput[end_to_end]", "tokens/s"),
    "training_tokens_per_second": LabelMeaning("throughput[tokens]", "tokens/s"),
    # It is the rate of samples times their length, so it must not line up with samples/s.
    "training_sequences_per_second": LabelMeaning("throughput[sequences]", "items/s"),
}
# Both times cover the whole measurement, not one iteration.
_SUMMARIES = (
    re.compile(rf"(e2e_latency): ({NUMBER}) seconds, (throughput): ({NUMBER}) samples/s, measured over"),
    re.compile(
        rf"(inner train loop time) : ({NUMBER}) for \d+ epochs, [^,]{{1,60}}, (e2e samples_per_sec): ({NUMBER})"
    ),
)
_RATE_ALONE = re.compile(rf"(e2e_throughput): ({NUMBER}) samples/s, measured over")
# These lines follow the one that closes a run.
_AFTERWORDS = {
    LabelMeaning("latency", "s"): re.compile(rf"iterations\. (Average latency): ({NUMBER}) s\b"),
    _TIME: re.compile(rf"^(e2e_latency): ({NUMBER}) s\b"),
}
_MISSED = "Expected throughput to be at least"


@dataclass(slots=True)
class _SambanovaRun:
    figures: Figures
    crash: CrashWatch
    line: int
    time: float | None
    workers: str
    step: int = -1
    finished: bool = False

    def take_step(self, number: int, line: str, step: int) -> None:
        self.step, pairs = step, dict(_PAIR.findall(line))
        if "average_loss" in pairs:
            pairs.setdefault("step_loss", pairs["average_loss"])
        for key, figure in _STEP_FIGURES.items():
            if key in pairs:
                self.figures.reading(figure, key, pairs[key], number, step)

    def take_afterword(self, number: int, line: str) -> None:
        for figure, pattern in _AFTERWORDS.items():
            if figure not in self.figures and (found := pattern.search(line)):
                self.figures.headline(figure, found[1], found[2], number)

    def run(self, system: str) -> Run:
        """A job that misses its own target fails after it has printed real results."""
        failure = self.crash.failure(finished=self.finished)
        if failure and _MISSED in failure:
            failure = f"missed its target: {failure[failure.index(_MISSED) :]}"
        return Run(
            results=self.figures.results(),
            backend="sambaflow",
            params={"mode": "train"} | ({"devices": self.workers} if self.workers else {}),
            hardware=system or "RDU",
            time=self.time,
            failure=failure,
            line=self.line,
            failure_line=self.crash.line,
            origins={} if system else {"hardware": Origin.INFERRED},
        )


def _headlines(line: str) -> list[tuple[LabelMeaning, str, str]]:
    if "e2e" not in line:
        return []
    if "'e2e_train_time'" in line and "}" in line:
        return [
            (_FINAL_FIGURES[key], key, value) for key, value in numbers_of_dict(line).items() if key in _FINAL_FIGURES
        ]
    for pattern in _SUMMARIES:
        if found := pattern.search(line):
            return [(_RATE, found[3], found[4]), (_TIME, found[1], found[2])]
    return [(_RATE, found[1], found[2])] if (found := _RATE_ALONE.search(line)) else []


def _parse(document: Document) -> Iterator[Run]:
    job, system, workers = None, "", ""
    for number, line in console_lines(document):
        step, headlines = _STEP.search(line) if "global_step:" in line else None, _headlines(line)
        if not step and not headlines:
            system = platform[1] if (platform := _PLATFORM.match(line)) else system
            workers = count[1] if (count := _WORKERS.match(line)) else workers
            if job:
                job.crash.see(number, line)
                if job.finished and "latency: " in line:
                    job.take_afterword(number, line)
            continue
        if job and (job.finished or (step and int(step[1]) < job.step)):
            yield job.run(system)
            job = None
        if job is None:
            time = time_or_none(stamp[0]) if (stamp := _STAMP.search(line)) else None
            job, workers = _SambanovaRun(Figures(), CrashWatch(), number, time, workers), ""
        job.crash.clear()
        # Every worker may log the same step.
        if step and int(step[1]) > job.step:
            job.take_step(number, line, int(step[1]))
        for figure, label, value in headlines:
            job.figures.headline(figure, label, value, number)
            job.finished = True
        if job.finished:
            job.take_afterword(number, line)
    if job:
        yield job.run(system)


def _recognise(document: Document) -> bool:
    if document.mentions("|local_step:") and _STEP.search(document.sample):
        return True
    if not document.mentions("e2e"):
        return False
    return document.mentions("{'e2e_train_time': ") or any(
        p.search(document.sample) for p in (*_SUMMARIES, _RATE_ALONE)
    )


FORMAT = Format("sambanova", "SambaNova SambaFlow: the logs of its example applications", _recognise, _parse)
