"""The MetricLogger of torchvision's reference trainers, which Habana's Gaudi examples also run."""

import re
from collections.abc import Iterator

from perfdb.ingest.arguments import keywords_of
from perfdb.ingest.document import Document
from perfdb.ingest.failures import CrashWatch
from perfdb.ingest.figures import Figure, Figures
from perfdb.ingest.format import Format
from perfdb.ingest.numbers import NUMBER
from perfdb.ingest.quoted_lines import console_lines
from perfdb.records import Run

_STEP = re.compile(r"[Ee]poch: \[(\d{1,6})\] +\[ *(\d{1,9})/(\d{1,9})\] +eta: ")
_FIELD = re.compile(rf"(?<!\S)(img/s|loss|acc1|acc5|time|data|max mem): ({NUMBER})(?= |$)")
# The times are means over a window of twenty steps, so start-up stays in them for one line longer than in the rate.
_FIELDS = {
    "img/s": Figure("throughput", "img/s", warmup=2),
    "time": Figure("latency", "s", warmup=3),
    "data": Figure("latency[data]", "s", warmup=3),
    "loss": Figure("loss"),
    "acc1": Figure("top1", "%"),
    "acc5": Figure("top5", "%"),
}
_DURATION = re.compile(r"([Ee]poch: \[\d+\] Total time:|Training time) (?:(\d{1,4}) days?, )?(\d{1,4}):(\d\d):(\d\d)")
_ACCURACY = re.compile(r"(?:Test: +(EMA )?|\* )Acc@1 (\d+\.\d{3}) Acc@5 (\d+\.\d{3})")


class _Job:
    def __init__(self) -> None:
        self.figures = Figures()
        self.arguments: dict[str, str] = {}
        self.crash = CrashWatch()
        self.step = -1
        self.epoch = 0
        self.epoch_is_over = False
        self.is_timed = False
        self.line: int | None = None

    def take_step(self, number: int, line: str, torn: bool, epoch: int, step: int) -> None:
        self.line, self.epoch, self.step, self.epoch_is_over = self.line or number, epoch, step, False
        for field in _FIELD.finditer(line):
            if torn and field.end() == len(line):
                continue
            if field[1] == "max mem":
                self.figures.headline(Figure("memory_peak", "MiB"), field[1], field[2], number)
            else:
                self.figures.reading(_FIELDS[field[1]], field[1], field[2], number, step)
        self.crash.clear()

    def take(self, number: int, line: str) -> None:
        if duration := _DURATION.search(line):
            days, hours, minutes, seconds = (int(part or 0) for part in duration.groups()[1:])
            total = str(days * 86400 + hours * 3600 + minutes * 60 + seconds)
            if duration[1] == "Training time":
                self.figures.headline(Figure("time", "s"), duration[1], total, number)
                self.is_timed = True
            else:
                self.figures.reading(Figure("time[epoch]", "s"), "Total time", total, number, self.epoch)
                self.epoch_is_over = True
        elif accuracy := _ACCURACY.search(line):
            for rank, value in (("1", accuracy[2]), ("5", accuracy[3])):
                figure = Figure(f"val_top{rank}{'[ema]' if accuracy[1] else ''}", "%")
                self.figures.reading(figure, f"Acc@{rank}", value, number, self.epoch)
        else:
            self.crash.see(number, line)

    def run(self, hardware: str | None) -> Run:
        """No line is sure to mark success, so a log that ends with an epoch is complete."""
        arguments = self.arguments
        failure = None if self.is_timed else self.crash.failure(finished=self.epoch_is_over)
        params = {
            "mode": "train",
            "batch_size": arguments.get("batch_size", ""),
            "precision": "amp" if arguments.get("amp") == "True" else "",
            "devices": arguments.get("world_size", "") if arguments.get("world_size") != "1" else "",
        }
        return Run(
            results=self.figures.results(),
            benchmark=arguments.get("model", ""),
            backend="torch",
            params={key: value for key, value in params.items() if value},
            hardware=hardware,
            failure=failure,
            line=self.line,
            failure_line=self.crash.line if failure else None,
        )


def _parse(document: Document) -> Iterator[Run]:
    # `device='cuda'` tells nothing: Gaudi's migration layer answers to that name too.
    job, hardware = _Job(), None
    for number, line, torn in console_lines(document):
        found = _STEP.search(line) if "eta: " in line else None
        step = int(found[1]) * int(found[3]) + int(found[2]) if found else -1
        if job.line and ("Namespace(" in line or (found and (step < job.step or job.is_timed))):
            yield job.run(hardware)
            job = _Job()
        if found:
            job.take_step(number, line, torn, int(found[1]), step)
        elif "Namespace(" in line:
            job.arguments = keywords_of(line)
        elif "HABANA PT BRIDGE CONFIGURATION" in line:
            hardware = "HPU"
        elif job.line:
            job.take(number, line)
    if job.line:
        yield job.run(hardware)


def _recognise(document: Document) -> bool:
    return document.mentions("poch: [", " eta: ", " data: ") and bool(_STEP.search(document.sample))


FORMAT = Format("torchvision-metric-logger", "torchvision's reference trainers, on Gaudi too", _recognise, _parse)
