"""offload.py with its `seq` model, which prints two lines a batch and no summary."""

import re
from collections.abc import Iterator

from perfdb.ingest.format import Format
from perfdb.ingest.formats.fairscale.scripts import BACKEND, peak, read_arguments
from perfdb.ingest.formats.splitting import split_runs
from perfdb.ingest.results import Samples
from perfdb.ingest.text.failures import CrashWatch
from perfdb.ingest.text.numbers import NUMBER
from perfdb.records import Origin, Param, Result, Run

_BATCH = re.compile(rf"Loss +({NUMBER}) - throughput +({NUMBER})fps")
_MEMORY = re.compile(r"Memory stats are +(\d+(?:\.\d+)?)GB")


class _OffloadRun:
    def __init__(self, line: int, arguments: dict[str, str]) -> None:
        self.line = line
        self.arguments = arguments
        self.throughput = Samples()
        self.loss = Samples()
        self.memory: list[Result] = []
        self.crash = CrashWatch()

    def next_at(self, number: int, line: str) -> "_OffloadRun | None":
        return _OffloadRun(number, read_arguments(line)) if "Namespace(" in line else None

    def read(self, number: int, line: str) -> None:
        if "fps" in line and (found := _BATCH.search(line)):
            self.loss.add(found[1], number)
            self.throughput.add(found[2], number)
            self.crash.clear()
        elif "Memory stats" in line and (found := _MEMORY.search(line)):
            self.memory = [peak(0, found[1], "GiB", "Memory stats", number)]
        else:
            self.crash.see(number, line)

    def runs(self) -> Iterator[Run]:
        if not self.throughput:
            return
        params: dict[str, Param] = {"mode": "train"}
        if self.arguments.get("use_fp16") == "True":
            params["precision"] = "amp"
        yield Run(
            results=[
                self.throughput.result("throughput", "samples/s", warmup=1),
                self.loss.result("loss", label="Loss"),
                *self.memory,
            ],
            backend=BACKEND,
            params=params,
            hardware="GPU",
            env=self.arguments,
            failure=self.crash.failure(),
            failure_line=self.crash.line,
            line=self.line,
            origins={"hardware": Origin.INFERRED},
        )


FORMAT = Format(
    name="fairscale-offload",
    summary="FairScale's offload.py with the seq model",
    recognise=lambda document: document.mentions("fps") and _BATCH.search(document.sample) is not None,
    parse=lambda document: split_runs(document.lines(), _OffloadRun(1, {})),
)
