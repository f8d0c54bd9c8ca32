"""What vLLM's serve, latency and throughput benchmarks print. One log may hold all three."""

import re
from collections.abc import Iterator
from dataclasses import replace

from perfdb.ingest.document import Document
from perfdb.ingest.figures import Figures, LabelMeaning
from perfdb.ingest.format import Format
from perfdb.ingest.formats.inference.statistics import statistic_name
from perfdb.ingest.formats.inference.vllm_fields import figure_of, run_of, with_warning
from perfdb.ingest.text.arguments import CommandWatch, keywords_of, options_of
from perfdb.ingest.text.failures import CrashWatch
from perfdb.ingest.text.numbers import NUMBER, number_or_none
from perfdb.ingest.text.quoted_lines import console_lines
from perfdb.records import Run

_PROGRAM = re.compile(
    r"vllm bench \w+|benchmark_(?:serving|latency|throughput)\.py"
    r"|sglang\.(?:bench_serving|bench_offline_throughput|benchmark\.serving|benchmark\.server_traffic)"
)
_BANNER = "= Serving Benchmark Result ="
_OFFLINE_BANNER = "= Offline Throughput Benchmark Result ="
_STARTED = "Starting initial single prompt test run"
_SERVER_ARGUMENT = "allowed_origins="
_ENGINE_KEYS = ("model", "dtype", "quantization", "tensor_parallel_size", "pipeline_parallel_size")
_SAMPLING = re.compile(r"Sampling input_len from \[(\d{1,9}), (\d{1,9})\] and output_len from \[(\d{1,9}), (\d{1,9})\]")
_ROW = re.compile(r"([A-Z][\w .()/%-]{1,50}): *(\S+)(?: (requests/s|tokens/s|ms|s)$)?")
# Until March 2024 there was no banner, and the unit followed the value.
_UNITS = {"requests/s": "req/s", "tokens/s": "tok/s"}
_FIGURES_OF_2023 = {
    "average latency (s)": LabelMeaning("latency_mean", "s"),
    "average latency per token (s)": LabelMeaning("latency_mean[per_token]", "s"),
    "average latency per output token (s)": LabelMeaning("latency_mean[per_output_token]", "s"),
}
_START_OF_2023 = re.compile(r"Throughput: [\d.]+ requests/s")
# Pasted reports often lack the rule below their last row, and the early ones never had it.
_LAST_ROWS = ("P99 ITL (ms)", "P99 TPOT", "Average latency per output token")
_ROW_LATENCY = re.compile(r"(mean|median|max|p[\d.]+) (ttft|tpot|itl|e2el|e2e latency) \(ms\)")
_KEYS = {
    "backend": "backend",
    "successful requests": "completed",
    "failed requests": "failed",
    "traffic request rate": "request_rate",
    "request rate configured (rps)": "request_rate",
    "burstiness factor": "burstiness",
    "maximum request concurrency": "max_concurrency",
    "max request concurrency": "max_concurrency",
    "total input tokens": "total_input_tokens",
    "total generated tokens": "total_output_tokens",
    "request throughput (req/s)": "request_throughput",
    "throughput (req/s)": "request_throughput",
    "request goodput (req/s)": "request_goodput",
    "input token throughput (tok/s)": "input_throughput",
    "output token throughput (tok/s)": "output_throughput",
    "peak output token throughput (tok/s)": "max_output_tokens_per_s",
    "total token throughput (tok/s)": "total_token_throughput",
    "input throughput (inputs/s)": "input_sequence_throughput",
    "acceptance rate (%)": "spec_decode_acceptance_rate",
    "acceptance length": "spec_decode_acceptance_length",
    "accept length": "accept_length",
}
_LATENCY = re.compile(rf"(Avg|[\d.]{{1,6}}% percentile) latency: ({NUMBER}) seconds")
_THROUGHPUT = re.compile(
    rf"Throughput: ({NUMBER}) requests/s, ({NUMBER}) (?:total )?tokens/s(?:, ({NUMBER}) output tokens/s)?"
)
_RATES = {
    "requests/s": "requests_per_second",
    "total tokens/s": "tokens_per_second",
    "output tokens/s": "output_throughput",
}
_SIGN = re.compile(
    r"Avg latency: [\d.e-]+ seconds|% percentile latency: \d|Request throughput \(req/s\): +\d"
    r"|Request throughput: [\d.]+ requests/s|Average latency per output token: \d"
)
_HINTS = ((" latency: ", " seconds"), ("Successful requests:",), ("Average latency per output token: ",))


class _VllmReport:
    def __init__(self) -> None:
        self.scenario = ""
        self.facts: dict[str, str] = {}
        self.logged: dict[str, str] = {}
        """`vllm bench latency` and `throughput` print no arguments, but their engine and data set log their own."""
        self.figures = Figures()
        self.crash = CrashWatch()
        self.line = 0
        self.is_open = False
        """Between the banner of a serving report and its closing rule."""
        self.is_whole = False

    def begin(self, scenario: str, number: int) -> None:
        self.scenario, self.line = scenario, self.line or number

    def take_row(self, number: int, row: re.Match[str], torn: bool) -> None:
        label, value, unit = row.groups()
        words = f"{label.lower()} ({_UNITS.get(unit, unit)})" if unit else label.lower()
        latency = _ROW_LATENCY.fullmatch(words)
        key = f"{latency[1]}_{latency[2].replace(' ', '_')}_ms" if latency else _KEYS.get(words, "")
        if torn and not unit and not re.search(r"\.\d\d$", value):
            return
        if not (figure := figure_of(key) or _FIGURES_OF_2023.get(words)):
            self.facts[key] = value
        elif number_or_none(value) is not None:
            self.figures.headline(figure, label, value, number)
            self.is_whole |= label in _LAST_ROWS

    def run(self) -> Run:
        stated = {key: value for key, value in self.facts.items() if value != "auto"}
        facts = self.facts if self.scenario == "serve" else self.logged | stated
        run = run_of(self.scenario, facts, self.figures.results(), self.line)
        if self.is_whole or run.failure:
            return run
        return replace(run, failure=self.crash.failure(finished=False), failure_line=self.crash.line)


class _Log:
    def __init__(self) -> None:
        self.calls = CommandWatch(_PROGRAM)
        self.report = _VllmReport()
        self.runs: list[Run] = []

    def close(self) -> None:
        """A report's arguments are dropped with it: they tell nothing of the next one."""
        if self.report.scenario:
            self.runs.append(self.report.run())
            self.report = _VllmReport()

    def take(self, number: int, line: str, torn: bool) -> None:
        if self.calls.see(line):
            self.close()
            self.report.facts = options_of(self.calls.command)
        elif ("Namespace(" in line or "TrafficArgs(" in line) and _SERVER_ARGUMENT not in line:
            self.close()
            self.report.facts = keywords_of(line)
        elif ("LLM engine " in line and "with config: " in line) or "Sampling input_len from [" in line:
            self._take_logged(line)
        elif _STARTED in line:
            self.close()
            self.report.begin("serve", number)
        elif self._opens_serving(line):
            if self.report.is_open or self.report.figures:
                self.close()
            self.report.begin("throughput" if _OFFLINE_BANNER in line else "serve", number)
            self.report.is_open = True
            self._take_serving(number, line.partition("=")[0], torn)
        elif " latency: " in line and (latencies := _LATENCY.findall(line)):
            for label, value in latencies:
                self._take_latency(number, label, value)
        elif "requests/s" in line and (rates := _THROUGHPUT.search(line)):
            self._take_throughput(number, rates, torn)
        else:
            self._take_serving(number, line, torn)

    def _take_logged(self, line: str) -> None:
        if self.report.scenario == "latency":
            self.close()
        if sampling := _SAMPLING.search(line):
            for side, bounds in (("input", sampling.group(1, 2)), ("output", sampling.group(3, 4))):
                self.report.logged[f"sampled_{side}_len"] = str(sum(map(int, bounds)) // 2)
        else:
            # The settings of a draft model come between the engine's own, under the same names.
            config = keywords_of(re.sub(r"SpeculativeConfig\([^()]*\)", "", line))
            self.report.logged |= {key: config.get(key, "") for key in _ENGINE_KEYS}

    def _opens_serving(self, line: str) -> bool:
        if line.startswith("Successful requests:"):
            return not self.report.is_open or "completed" in self.report.facts
        # Prose may quote the banner in the middle of a sentence.
        is_banner = (_BANNER in line or _OFFLINE_BANNER in line) and line.endswith("=")
        return is_banner or bool(_START_OF_2023.fullmatch(line))

    def _take_latency(self, number: int, label: str, value: str) -> None:
        figure = LabelMeaning(statistic_name("latency", "mean" if label == "Avg" else label), "s")
        if self.report.scenario != "latency" or label == "Avg" or figure in self.report.figures:
            self.close()
        self.report.begin("latency", number)
        self.report.figures.headline(figure, f"{label} latency", value, number)
        self.report.is_whole = True

    def _take_throughput(self, number: int, rates: re.Match[str], torn: bool) -> None:
        self.close()
        self.report.begin("throughput", number)
        for (label, key), value in zip(_RATES.items(), rates.groups(), strict=True):
            if value and (figure := figure_of(key)):
                self.report.figures.headline(figure, label, value, number)
        self.report.is_whole = not torn or bool(rates[3]) or "total" not in rates[0]
        self.close()

    def _take_serving(self, number: int, line: str, torn: bool) -> None:
        report = self.report
        if report.is_open and line.startswith(("=" * 20, "```", "</pre>")):
            report.is_whole = True
            self.close()
        elif row := _ROW.match(line):
            key = _KEYS.get(row[1].lower())
            if report.is_open or key in ("request_rate", "burstiness", "max_concurrency"):
                report.take_row(number, row, torn)
        report.crash.see(number, line)


def _parse(document: Document) -> Iterator[Run]:
    log = _Log()
    for number, line, torn in console_lines(document):
        log.take(number, line.removeprefix("> ").removeprefix("# "), torn)
    log.close()
    yield from (with_warning(run, document) for run in log.runs)


def _recognise(document: Document) -> bool:
    if any(map(document.mentions, (_BANNER, _OFFLINE_BANNER, _STARTED))):
        return True
    if document.mentions(" requests/s, ") and _THROUGHPUT.search(document.sample):
        return True
    return any(document.mentions(*hint) for hint in _HINTS) and bool(_SIGN.search(document.sample))


FORMAT = Format("vllm-text", "vLLM bench serve, latency and throughput, and SGLang: console output", _recognise, _parse)
