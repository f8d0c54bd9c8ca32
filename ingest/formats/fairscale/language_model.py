"""The language model benchmarks: transformer.py, which became pipe.py, and fsdp.py, moe.py and offload.py."""

import re
from collections import defaultdict
from collections.abc import Iterator

from perfdb.ingest.document import Document
from perfdb.ingest.format import Format
from perfdb.ingest.formats.fairscale.arguments import BACKEND, count, read_arguments
from perfdb.ingest.formats.fairscale.golden_check import GoldenWatch
from perfdb.ingest.formats.fairscale.memory import PEAK, Peaks
from perfdb.ingest.results import Samples, result
from perfdb.ingest.text.numbers import NUMBER
from perfdb.ingest.text.torn_lines import lines_and_whether_torn
from perfdb.records import Origin, Param, Result, Run
from perfdb.terms.metrics import qualified

_HEADER = re.compile(r"Running (single process |multiprocess |FSDP |)benchmark with args: Namespace\(")
_START = re.compile(r"\| start of epoch +(\d{1,9})")
_SCORES = rf"\| loss +(?P<loss>{NUMBER}) +\| ppl +(?P<ppl>{NUMBER})"
_BATCH = re.compile(rf"\| batch +(?P<step>\d{{1,12}}) +\| wps +(?P<speed>{NUMBER}) +{_SCORES}")
_INTERVAL = re.compile(rf"\| +(?P<step>\d{{1,12}})/ *\d+ batches +\| ms/batch +(?P<speed>{NUMBER}) +{_SCORES}")
_EPOCH_END = re.compile(rf"\| end of epoch +\d+ +\| time: +({NUMBER})s +\| (train|valid) loss +({NUMBER})")
_TEST_LOSS = re.compile(rf"\| end of training +\| test loss +({NUMBER})")
_TOTAL = re.compile(rf"\| time: +({NUMBER})s +\| words: +\d+ +\| wps: +({NUMBER})")
_THROUGHPUT = re.compile(rf"Throughput\(wps\)(?: is +|: *)({NUMBER})")
_RANK = re.compile(rf"rank (\d{{1,6}}), wps: +({NUMBER})")
_TWO_DECIMALS_AT_END = re.compile(r"(?:\.\d\d\.?|[^\d\s.])\s*$")
_READINGS = {
    "throughput": ("words/s", "wps"),
    "latency": ("ms", "ms/batch"),
    "loss": ("", "loss"),
    "perplexity": ("", "ppl"),
}


class _LanguageModelRun:
    def __init__(self, line: int) -> None:
        self.line = line
        self.script: str | None = None
        self.arguments: dict[str, str] = {}
        self.samples: defaultdict[str, Samples] = defaultdict(Samples)
        self.headlines: dict[str, tuple[str, str, str, int]] = {}
        """Value, unit, label and line."""
        self.peaks = Peaks()
        self.crash = GoldenWatch()
        self.started = False
        self.torn = False

    @property
    def measured(self) -> bool:
        return "throughput" in self.headlines

    def is_followed_by_another(self, line: str) -> bool:
        if "Namespace(" in line and _HEADER.search(line):
            return self.script is not None or self.started or bool(self.samples or self.headlines)
        if "start of epoch" in line and (start := _START.search(line)):
            return int(start[1]) == 1 and (self.started or bool(self.samples))
        if not self.measured:
            return False
        if found := _THROUGHPUT.search(line):
            return not self.headlines["throughput"][0].startswith(found[1])
        if self.headlines["throughput"][2] == "wps":
            return any(pattern.search(line) for pattern in (_INTERVAL, _EPOCH_END, _TEST_LOSS, _TOTAL))
        return "epoch_time" in self.headlines and _BATCH.search(line) is not None

    def read(self, number: int, line: str, *, torn: bool) -> None:
        if "Peak " in line:
            self.peaks.read(number, line, torn=torn)
        elif torn and ("wps" in line or "loss" in line) and not _TWO_DECIMALS_AT_END.search(line[-40:]):
            self.torn = True
        elif "|" in line:
            self._read_piped(number, line)
        elif "wps" in line:
            self._read_throughput(number, line, torn=torn)
        elif "Namespace(" in line and (header := _HEADER.search(line)):
            self.script, self.arguments = header[1].strip(), read_arguments(line)
        self.crash.read(number, line, measured=self.measured)

    def _read_piped(self, number: int, line: str) -> None:
        if found := _BATCH.search(line) or _INTERVAL.search(line):
            speed = "throughput" if found.re is _BATCH else "latency"
            for metric, group in ((speed, "speed"), ("loss", "loss"), ("perplexity", "ppl")):
                self.samples[metric].add(found[group], number, int(found["step"]))
            self.crash.clear()
        elif found := _EPOCH_END.search(line):
            self.headlines["epoch_time"] = found[1], "s", "time", number
            self.headlines["loss" if found[2] == "train" else "valid_loss"] = found[3], "", f"{found[2]} loss", number
        elif _START.search(line):
            self.started = True
        if found := _TEST_LOSS.search(line):
            self.headlines["test_loss"] = found[1], "", "test loss", number
        if found := _TOTAL.search(line):
            self.headlines["throughput"] = found[2], "words/s", "wps", number
            self.headlines["runtime"] = found[1], "s", "time", number

    def _read_throughput(self, number: int, line: str, *, torn: bool) -> None:
        if found := _THROUGHPUT.search(line):
            self.headlines.setdefault("throughput", (found[1], "words/s", "Throughput(wps)", number))
            self.peaks.end_row()
        elif not torn and (found := _RANK.search(line)):
            # Rank 0 speaks for the run, as it does in the other scripts.
            metric = qualified("throughput", f"rank:{int(found[1])}") if int(found[1]) else "throughput"
            self.headlines[metric] = found[2], "words/s", f"rank {found[1]}, wps", number

    def runs(self) -> Iterator[Run]:
        results = [*self._results(), *self.peaks.results()]
        if not results and self.script is None and not self.started:
            return
        params = self._params()
        yield Run(
            results=results,
            backend=BACKEND,
            params=params,
            hardware="GPU",
            env={name: value for name, value in self.arguments.items() if name not in params},
            failure=self.crash.failure(finished=self._is_finished()),
            failure_line=self.crash.line,
            line=self.line,
            # The scripts may take their batch size from a file of constants, whatever the argument says.
            origins=dict.fromkeys(params.keys() & {"batch_size"} | {"hardware"}, Origin.INFERRED),
        )

    def _results(self) -> Iterator[Result]:
        for metric in dict.fromkeys((*_READINGS, *self.headlines)):
            samples = self.samples.get(metric, Samples())
            # The first line of words per second also covers batch 0, and with it the start-up.
            warmup = int(metric == "throughput" and len(samples) > 1 and samples.steps[0] <= 1)
            if metric in self.headlines:
                value, unit, label, line = self.headlines[metric]
                yield result(metric, value, unit, label=label, line=line, samples=samples, warmup=warmup)
            elif samples:
                unit, label = _READINGS[metric]
                yield samples.result(metric, unit, label=label, warmup=warmup)

    def _params(self) -> dict[str, Param]:
        params: dict[str, Param] = {"mode": "infer" if self.arguments.get("benchmark_eval") == "True" else "train"}
        if batch_size := count(self.arguments, "batch_size"):
            params["batch_size"] = batch_size
        if self.arguments.get("full_fp16") == "True":
            params["precision"] = "fp16"
        if self.script in ("FSDP", "multiprocess"):
            params["strategy"] = self.script.lower()
        return params

    def _is_finished(self) -> bool:
        if self.torn or self.peaks.torn:
            return False
        if self.measured or self.peaks:
            return True
        # A dry run prints its batches and no more, so only their number can show that it was cut.
        if self.started or "throughput" not in self.samples:
            return False
        if self.script is not None and self.arguments.get("dry_run") != "True":
            return False
        return self.samples["throughput"].steps[-1] >= (count(self.arguments, "max_batch") or 0)


def recognise(document: Document) -> bool:
    sample = document.sample
    if "wps" in sample and any(pattern.search(sample) for pattern in (_BATCH, _TOTAL, _THROUGHPUT, _RANK)):
        return True
    if "| start of epoch" in sample and re.search(r"-{80}\n *\| start of epoch +\d+ *\n *-{80}", sample):
        return True
    header = _HEADER.search(sample) if "benchmark with args" in sample else None
    return bool(header and header[1]) or PEAK.search(sample) is not None


def parse(document: Document) -> Iterator[Run]:
    execution = _LanguageModelRun(1)
    for number, line, torn in lines_and_whether_torn(document):
        if execution.is_followed_by_another(line):
            yield from execution.runs()
            execution = _LanguageModelRun(number)
        execution.read(number, line, torn=torn)
    yield from execution.runs()


FORMAT = Format(
    name="fairscale-lm",
    summary="FairScale's language model benchmarks: transformer.py, pipe.py, fsdp.py, moe.py, offload.py",
    recognise=recognise,
    parse=parse,
)
