"""Transformer-XL's text logs. One console may hold training and evaluation, so both formats read it alike."""

import re
from collections.abc import Iterator
from dataclasses import replace

from perfdb.ingest.document import Document
from perfdb.ingest.formats.nvidia.console import ConsoleContext, LoggerStamps, without_last_number
from perfdb.ingest.formats.nvidia.transformer_xl_rules import twin_key, with_warmup
from perfdb.ingest.results import Samples, result
from perfdb.ingest.text.numbers import NUMBER
from perfdb.ingest.text.torn_lines import lines_and_whether_torn
from perfdb.records import Result, Run
from perfdb.terms import metrics

_STEP = re.compile(r"(\| *epoch +\d+ +|\| *)?step +(\d{1,15}) \|")
_VALIDATION = re.compile(r"\| Eval +\d+ at step +(\d{1,15}) \|")
_FIELD = re.compile(rf"[|,] *((?:valid |test )?(?:ms/batch|tok/s|loss|pplx?|bpc|time)):? +({NUMBER})")
_FIELDS = {
    "tok/s": ("throughput", "tok/s"),
    "ms/batch": ("latency", "ms"),
    "loss": ("loss", ""),
    "ppl": ("perplexity", ""),
    "pplx": ("perplexity", ""),
    "bpc": ("bpc", ""),
    "time": ("time", "s"),
}
_HEADLINE = re.compile(
    rf"(Training throughput|Training time|Throughput Avg|Latency Avg|Latency (\d{{1,3}}(?:\.\d+)?)%): +({NUMBER})"
    r" (tok/s|minutes|ms)"
)
_PASS_TIME = re.compile(rf"Time : ({NUMBER})s, ({NUMBER})ms/segment")
_EVALUATING = re.compile(r"(math|type|bsz|tgt_len|mem_len) (\w+)")
_TARGET = re.compile(r"(Throughput|Perplexity) test (passed|failed)")
_LAST_SCORE = re.compile(r"(?:test|valid) (?:ppl +\d+\.\d{3}|bpc +\d+\.\d{5})$")


class _TransformerXlRun:
    def __init__(self, document: Document) -> None:
        self.console = ConsoleContext(document)
        self.mode = ""
        self.finished = False
        self.last_step = -1
        self._readings: dict[str, tuple[str, str, Samples]] = {}
        self._headlines: dict[str, tuple[str, str, str, int]] = {}

    @property
    def has_begun(self) -> bool:
        return bool(self._readings or self._headlines or (self.console.line and self.console.crash.reason))

    def take_step(self, number: int, line: str, step: re.Match[str]) -> None:
        # With --log_all_ranks every rank prints the same figures.
        if int(step[2]) != self.last_step:
            self.last_step = int(step[2])
            self.mode = "train" if "| lr " in line or "epoch" in step[0] else "infer"
            self._take_readings(number, line, "", self.last_step)

    def take(self, number: int, line: str) -> None:
        if validation := _VALIDATION.match(line):
            self._take_readings(number, line, "val_", int(validation[1]))
        elif line.startswith("| End of training"):
            self._take_fields(number, line, "test_")
        elif line.startswith(("| test loss", "| valid loss", "| loss")):
            self.mode = "infer"
            self.finished |= self._take_fields(number, line, "") > 1
            if line.startswith("| valid"):
                self.console.settings.update({"split": "valid"})
        elif headline := _HEADLINE.match(line):
            self._take_headline(number, *headline.groups())
        elif timing := _PASS_TIME.match(line):
            self._headlines["time"] = "Time", timing[1], "s", number
            self._headlines["latency[with_warmup]"] = "ms/segment", timing[2], "ms", number
        elif line.startswith("Evaluating with"):
            self.mode, self.console.line = "infer", self.console.line or number
            stated = _EVALUATING.findall(line)
            self.console.settings.update({key.replace("bsz", "batch_size"): value for key, value in stated})
        elif target := _TARGET.match(line):
            self.console.env[f"{target[1].lower()}_target"] = target[2]
        elif line.startswith("Exiting from training early"):
            self.console.env["stopped"] = "early"
        else:
            self.console.see(number, line)
            if line.startswith("Namespace("):
                self.console.line = self.console.line or number

    def run(self, stamps: LoggerStamps) -> Run:
        console, settings = self.console, self.console.settings
        console.time = stamps.at(console.line)
        mode = self.mode or ("train" if "max_step" in settings else "infer")
        results = {name: found.result(name, unit, label=label) for name, (label, unit, found) in self._readings.items()}
        results |= {metric: self._headline(metric) for metric in self._headlines}
        run = console.run(
            with_warmup(list(results.values()), settings, mode),
            finished=self.finished,
            mode=mode,
            model=settings.transformer_xl_model,
            backend="tensorflow" if any(found.label == "pplx" for found in results.values()) else "torch",
        )
        return replace(run, key=twin_key(run, console.document))

    def _headline(self, metric: str) -> Result:
        label, value, unit, line = self._headlines[metric]
        samples = self._readings[metric][2] if metric in self._readings else ()
        return result(metric, value, unit, label=label, line=line, samples=samples)

    def _take_readings(self, number: int, line: str, phase: str, step: int) -> None:
        for label, value in _FIELD.findall(line):
            measure, unit = _FIELDS[label.split()[-1]]
            self._readings.setdefault(phase + measure, (label, unit, Samples()))[2].add(value, number, step)
            self.console.measured(number)

    def _take_fields(self, number: int, line: str, phase: str) -> int:
        """Gives the number of figures on the line."""
        fields = _FIELD.findall(line)
        for label, value in fields:
            measure, unit = _FIELDS[label.split()[-1]]
            self._headlines[phase + measure] = label, value, unit, number
            self.console.measured(number)
        return len(fields)

    def _take_headline(self, number: int, label: str, rank: str | None, value: str, unit: str) -> None:
        metric = {"tok/s": "throughput", "minutes": "time", "ms": "latency"}[unit]
        self._headlines[metrics.percentile(metric, rank) if rank else metric] = label, value, unit, number
        self.mode = "train" if label.startswith("Training") else "infer"
        self.finished |= label != "Training time"
        self.console.measured(number)

    def is_followed_by(self, line: str, step: re.Match[str] | None) -> bool:
        """Whether the line belongs to the next run."""
        if step:
            return self.finished or int(step[2]) < self.last_step
        return line.startswith(("Experiment dir", "Namespace(", "Evaluating with")) and self.has_begun


def parse(document: Document) -> Iterator[Run]:
    job, stamps = _TransformerXlRun(document), LoggerStamps(document)
    for number, line, cut in lines_and_whether_torn(document):
        line = without_last_number(line) if cut and not _LAST_SCORE.search(line) else line
        line = line.lstrip()
        step = _STEP.match(line) if "tok/s" in line else None
        if job.is_followed_by(line, step):
            yield job.run(stamps)
            job = _TransformerXlRun(document)
        if step:
            job.take_step(number, line, step)
        else:
            job.take(number, line)
    if job.console.line:
        yield job.run(stamps)


def has_arguments(document: Document) -> bool:
    """Whether either script printed its arguments, which is all that a run leaves if it dies at once."""
    return document.mentions("Namespace(", "mem_len=", "tgt_len=", "target_throughput=")
