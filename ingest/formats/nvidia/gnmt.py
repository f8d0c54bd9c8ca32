"""GNMT's training log: a line for every few batches, and a summary for each epoch."""

import re
from collections.abc import Iterator

from perfdb.ingest.document import Document
from perfdb.ingest.format import Format
from perfdb.ingest.formats.nvidia.console import Console, LoggerStamps, lines_of, without_last_number
from perfdb.ingest.numbers import NUMBER
from perfdb.ingest.results import Samples, result
from perfdb.records import Run

_BATCH = re.compile(r"TRAIN \[(\d{1,9})\]\[(\d{1,9})/(\d{1,9})\]\s+Time ")
_BATCH_FIELD = re.compile(rf"(Time|Tok/s|Loss/tok) ({NUMBER}) \(")
_EPOCH = re.compile(r"(?:Summary|Performance): Epoch: (\d{1,9})\s+(?:Training|Validation)")
_EPOCH_FIELD = re.compile(rf"((?:Training|Validation)(?: Loss)?|Test BLEU): ({NUMBER})")
_TOTAL_TIME = re.compile(rf"Total training time:? ({NUMBER}) s")
_FIGURES = {
    "Tok/s": ("throughput", "tok/s"),
    "Training": ("throughput", "tok/s"),
    "Time": ("latency", "s"),
    "Loss/tok": ("loss", ""),
    "Training Loss": ("loss", ""),
    "Validation": ("val_throughput", "tok/s"),
    "Validation Loss": ("val_loss", ""),
    "Test BLEU": ("test_bleu", ""),
    "Total training time": ("time", "s"),
}


class _Job:
    def __init__(self, document: Document) -> None:
        self.console = Console(document)
        self.batches: dict[str, Samples] = {}
        self.headlines: dict[str, tuple[str, int]] = {}
        self.finished = False

    def take(self, number: int, line: str) -> None:
        if batch := _BATCH.search(line):
            epoch, index, length = map(int, batch.groups())
            for label, value in _BATCH_FIELD.findall(line):
                self.batches.setdefault(label, Samples()).add(value, number, epoch * length + index)
        elif summary := _EPOCH.search(line):
            self.headlines |= {label: (value, number) for label, value in _EPOCH_FIELD.findall(line)}
            is_last = int(summary[1]) + 1 == self.console.settings.count("epochs")
            self.finished |= is_last and line.endswith("Tok/s")
        elif total := _TOTAL_TIME.search(line):
            self.headlines["Total training time"], self.finished = (total[1], number), True
        else:
            self.console.see(number, line)
            if "Run arguments: " in line:
                self.console.line = self.console.line or number
            return
        self.console.measured(number)

    def run(self, stamps: LoggerStamps) -> Run:
        self.console.time = stamps.at(self.console.line)
        warmup = self.console.settings.count("warmup") or 0
        batches = {_FIGURES[label][0]: samples for label, samples in self.batches.items()}
        dropped = {metric: sum(step < warmup for step in samples.steps) for metric, samples in batches.items()}
        dropped["loss"] = 0
        results = {}
        for label, samples in self.batches.items():
            metric, unit = _FIGURES[label]
            results[metric] = samples.result(metric, unit, label=label, warmup=dropped[metric])
        for label, (value, line) in self.headlines.items():
            metric, unit = _FIGURES[label]
            readings, count = batches.get(metric, ()), dropped.get(metric, 0)
            results[metric] = result(metric, value, unit, label=label, line=line, samples=readings, warmup=count)
        found = list(results.values())
        return self.console.run(found, finished=self.finished, mode="train", model="gnmt", backend="torch")


def _parse(document: Document) -> Iterator[Run]:
    job, stamps = _Job(document), LoggerStamps(document)
    for number, line, cut in lines_of(document):
        opens = "Collecting environment information" in line or "Run arguments: " in line
        has_begun = job.batches or job.headlines or (job.console.line and job.console.crash.reason)
        if (opens and has_begun) or (job.finished and _BATCH.search(line)):
            yield job.run(stamps)
            job = _Job(document)
        job.take(number, without_last_number(line) if cut else line)
    if job.console.line:
        yield job.run(stamps)


def _recognise(document: Document) -> bool:
    if document.mentions("Tok/s") and (_BATCH.search(document.sample) or _EPOCH.search(document.sample)):
        return True
    return document.mentions("Run arguments: Namespace(", "train_batch_size=", "cov_penalty_factor=")


FORMAT = Format("gnmt", "NVIDIA GNMT: the log of training", _recognise, _parse)
