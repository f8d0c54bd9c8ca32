"""oss.py, which trains one image model under up to three optimizers in turn."""

import re
from collections.abc import Iterator

from perfdb.ingest.document import Document
from perfdb.ingest.format import Format
from perfdb.ingest.formats.fairscale.scripts import BACKEND, GoldenWatch, count, peak, read_arguments
from perfdb.ingest.formats.splitting import split_runs
from perfdb.ingest.results import Samples, result
from perfdb.ingest.text.numbers import NUMBER
from perfdb.records import Origin, Param, Result, Run
from perfdb.terms.metrics import qualified

_ARGUMENTS = "Benchmark arguments: Namespace("
_SECTION = re.compile(r"^ *(?:\*\*\* )?Benchmark (vanilla|OSS)([\w -]{0,40})$", re.MULTILINE)
_RANK = r"(?:\[(\d{1,6})\](?: :)? )?"
_EPOCH = re.compile(rf"{_RANK}Epoch (\d{{1,9}}) - processed +({NUMBER}) img per sec(?:\. Loss +({NUMBER}))?")
_DONE = re.compile(rf"{_RANK}Training done\. +({NUMBER}) img per sec (overall|inc\. checkpoint)")
_MEMORY = re.compile(r"\[(\d{1,6})\](?: :)? Peak memory:? +(\d+(?:\.\d+)?)MiB")
_SPEED = re.compile(rf"{_RANK}((?:Median|Mean) speed): +({NUMBER}) \+/-")


class _OptimizerRun:
    def __init__(self, line: int, arguments: dict[str, str], optimizer: str = "") -> None:
        self.line = line
        self.arguments = arguments
        self.optimizer = optimizer
        self.epochs = Samples()
        self.losses = Samples()
        self.results: dict[str, Result] = {}
        self.crash = GoldenWatch()
        self.finished = False

    def next_at(self, number: int, line: str) -> "_OptimizerRun | None":
        if _ARGUMENTS in line:
            return _OptimizerRun(number, read_arguments(line))
        if "Benchmark " in line and (title := _SECTION.match(line)):
            return _OptimizerRun(number, self.arguments, _optimizer(title))
        starts_again = self.finished and (epoch := _EPOCH.search(line)) and not int(epoch[1] or 0) and not int(epoch[2])
        return _OptimizerRun(number, self.arguments) if starts_again else None

    def read(self, number: int, line: str) -> None:
        if "Epoch" in line and (found := _EPOCH.search(line)):
            if not int(found[1] or 0):
                self.epochs.add(found[3], number, int(found[2]))
                if found[4]:
                    self.losses.add(found[4], number, int(found[2]))
            self.crash.clear()
        elif "Training done" in line and (found := _DONE.search(line)):
            rank = int(found[1] or 0)
            metric = qualified("throughput", f"wall_clock,rank:{rank}" if rank else "wall_clock")
            self._keep(result(metric, found[2], "samples/s", label=f"img per sec {found[3]}", line=number))
            # The first version ended here, with no line for the median.
            self.finished = self.finished or found[3] == "overall"
        elif "Peak memory" in line and (found := _MEMORY.search(line)):
            self._keep(peak(int(found[1]), found[2], "MiB", "Peak memory", number))
        elif " speed: " in line and (found := _SPEED.search(line)):
            self._read_speed(number, int(found[1] or 0), found[2], found[3])
        else:
            self.crash.read(number, line, measured=self.finished)

    def _read_speed(self, number: int, rank: int, label: str, value: str) -> None:
        if rank:
            self._keep(result(qualified("throughput", f"rank:{rank}"), value, "samples/s", label=label, line=number))
        else:
            self._keep(result("throughput", value, "samples/s", label=label, line=number, samples=self.epochs))
            self.finished = True

    def _keep(self, found: Result) -> None:
        self.results[found.metric] = found

    def runs(self) -> Iterator[Run]:
        if self.epochs and "throughput" not in self.results:
            self._keep(self.epochs.result("throughput", "samples/s", label="img per sec"))
        if self.losses:
            self._keep(self.losses.result("loss", label="Loss"))
        if not (self.results or self.optimizer or (self.arguments and self.crash.reason)):
            return
        params = self._params()
        settings = {name: value for name, value in self.arguments.items() if name not in params}
        on_cpu = self.arguments.get("cpu") == "True"
        yield Run(
            results=sorted(self.results.values(), key=lambda found: found.metric != "throughput"),
            benchmark=self.arguments.get("model") or self.arguments.get("torchvision_model", ""),
            backend=BACKEND,
            params=params,
            hardware="CPU" if on_cpu else "GPU",
            env=settings,
            failure=self.crash.failure(finished=self.finished),
            failure_line=self.crash.line,
            line=self.line,
            origins={} if on_cpu else {"hardware": Origin.INFERRED},
        )

    def _params(self) -> dict[str, Param]:
        stated: dict[str, Param | None] = {
            "mode": "train",
            "optimizer": self.optimizer,
            "batch_size": count(self.arguments, "batch_size"),
            "devices": count(self.arguments, "world_size"),
            "precision": {"True": "amp", "False": "fp32"}.get(self.arguments.get("amp", "")),
        }
        return {name: value for name, value in stated.items() if value}


def _optimizer(title: re.Match[str]) -> str:
    """`vanilla`, `oss`, `oss_ddp` or `oss_sharded_ddp`, as the script's own option spells them."""
    if title[1] == "vanilla":
        return "vanilla"
    wrapper = title[2].lower().replace("shardedddp", "sharded ddp")
    return "_".join(["oss", *(word for word in wrapper.split() if word != "with")])


def _recognise(document: Document) -> bool:
    sample = document.sample
    if "img per sec" in sample and (_EPOCH.search(sample) or _DONE.search(sample)):
        return True
    if "] : Me" in sample and _SPEED.search(sample):
        return True
    return _ARGUMENTS in sample and _SECTION.search(sample) is not None


FORMAT = Format(
    name="fairscale-oss",
    summary="FairScale's oss.py: optimizer state sharding",
    recognise=_recognise,
    parse=lambda document: split_runs(document.lines(), _OptimizerRun(1, {})),
)
