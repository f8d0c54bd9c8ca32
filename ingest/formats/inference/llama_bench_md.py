"""llama-bench's default output: a Markdown table, with the devices above it and the build below."""

import re
from collections.abc import Iterator

from perfdb.ingest.document import Document
from perfdb.ingest.format import Format
from perfdb.ingest.formats.inference.llama_bench_fields import BACKEND, commit_of, gpus_used, is_on_host, settings_of
from perfdb.ingest.results import result
from perfdb.ingest.tables.boxes import cells_of
from perfdb.ingest.text.arguments import CommandWatch, model_name, options_of
from perfdb.ingest.text.failures import CrashWatch
from perfdb.ingest.text.numbers import NUMBER
from perfdb.ingest.text.quoted_lines import console_lines
from perfdb.records import Param, Run

_PROGRAM = re.compile(r"llama-bench(?:\.exe)?\"? ")
_HEADER = re.compile(r"\| *test *\| *t/s *\|")
_PAGES = (".md", ".markdown", ".mdx", ".rst", ".ipynb")
_BUILD = re.compile(r"build: (\w+) \((\d+)\)")
_TEST = re.compile(r"((?:pp|tg) ?\d+(?:\+tg ?\d+)?)(?: ?@ ?d(\d+))?")
# The tool prints two decimals, so a comma before just two digits is a locale's decimal mark.
_RATE = re.compile(rf"(\d+,\d\d|{NUMBER})(?: |±|$)")
_LISTING = re.compile(r"ggml_(?:cuda_init|init_cublas|vulkan): [Ff]ound \d+ ")
_DEVICE = re.compile(
    r"Device (?P<index>\d+): (?P<name>[^,]+), (?:compute capability|gfx)"
    r"|(?:ggml_vulkan: |Vulkan)(?P<vulkan_index>\d+)(?: =|:) (?P<vulkan>[^|]+?)(?: \((?P<driver>[^()]+)\))? \| uma"
    r"|ggml_metal\w*: (?:GPU name|picking default device): +(?:MTL\d \()?(?P<metal>Apple [\w ]+)"
    r"|ggml_opencl: (?:selecting )?device: '(?P<opencl>[^']+?)(?: \(OpenCL [^']*)?'"
    r"|\| *(?P<sycl_index>\d+)\| *\[level_zero:gpu:\d+\]\| *(?P<sycl>[^|]{1,80})\| *\d"
)
_GAVE_UP = re.compile(r"(?:main|llama_bench): error: (failed to .{1,180})")


class _LlamaBenchTable:
    """One call of the tool. The lines of its stderr may fall anywhere among the rows."""

    def __init__(self, *, is_pasted: bool) -> None:
        self.is_pasted = is_pasted
        """A log that lacks the build line was cut off, but people leave it out of what they paste."""
        self.command = ""
        self.header: list[str] = []
        self.rows: list[tuple[int, dict[str, str]]] = []
        self.gpus: dict[str, str] = {}
        self.driver = ""
        self.crash = CrashWatch()
        self.line: int | None = None

    def take(self, number: int, line: str) -> None:
        cells = cells_of(f"{line.rstrip('|')}|") if line.startswith("|") and line.endswith("|") else None
        if cells and len(cells) == len(self.header) and "[level_zero:" not in line:
            row = dict(zip(self.header, cells, strict=True))
            if _TEST.fullmatch(row.get("test", "")) and _RATE.match(row.get("t/s", "")):
                self.rows.append((number, row))
        elif device := _DEVICE.match(line):
            name = device["name"] or device["vulkan"] or device["metal"] or device["opencl"] or device["sycl"]
            self.gpus[device["index"] or device["vulkan_index"] or device["sycl_index"] or "0"] = name
            self.driver, self.line = self.driver or device["driver"] or "", self.line or number
        elif (error := _GAVE_UP.match(line)) and not (self.is_pasted and self.rows):
            self.crash.reason, self.crash.line = self.crash.reason or f"crashed: {error[1]}", self.crash.line or number
        else:
            self.is_pasted |= line.startswith(("```", "~~~"))
            self.crash.see(number, line)

    def runs(self, build: re.Match[str] | None = None) -> Iterator[Run]:
        failure = None if build else self.crash.failure(finished=self.is_pasted and bool(self.rows))
        options = options_of(self.command)
        path = options.get("m") or options.get("model", "")
        has_one_model = len({(row.get("model"), row.get("size")) for _, row in self.rows}) <= 1
        model = model_name(path) if has_one_model and self.command.count(".gguf") == 1 else ""
        # Builds with BLAS have no column for the layers, however many were asked for.
        asked = {"ngl": options["ngl"]} if options.get("ngl", "").isdigit() and self.rows else {}
        env = {"build_number": build[2] if build else "", "command": self.command}
        for line, row in self.rows or (
            [(self.line or 1, {})] if self.line and (self.header or self.crash.reason) else []
        ):
            hardware, params = self._work(asked | row)
            rate = re.sub(r",(?=\d\d$)", ".", found[1]) if (found := _RATE.match(row.get("t/s", ""))) else ""
            yield Run(
                results=[result("throughput", rate, "tokens/s", label=row["test"], line=line)] if rate else [],
                benchmark=model or row.get("model", ""),
                backend=BACKEND,
                # The table names only architecture and quantisation, which other models share.
                params=params if model or "size" not in row else params | {"size": row["size"].replace(" ", "")},
                hardware=hardware,
                commit=commit_of(build[1]) if build else None,
                env=env | {"model_type": row.get("model", "")},
                failure=failure,
                line=line,
                failure_line=self.crash.line if failure else None,
            )

    def _work(self, row: dict[str, str]) -> tuple[str | None, dict[str, Param]]:
        params, provider = settings_of(row), row.get("backend", "")
        if test := _TEST.fullmatch(row.get("test", "")):
            params |= {"test": test[1].replace(" ", "")} | ({"depth": test[2]} if test[2] else {})
        if provider:
            params["provider"] = provider
            if is_on_host(provider):
                return "CPU", params
        hardware, count = gpus_used(list(self.gpus.values()), params)
        return hardware or ("GPU" if provider else None), params | count | (
            {"driver": self.driver} if self.driver else {}
        )


def _parse(document: Document) -> Iterator[Run]:
    is_page = document.path.suffix.lower() in _PAGES
    calls, table = CommandWatch(_PROGRAM), _LlamaBenchTable(is_pasted=is_page)
    for number, shown, torn in console_lines(document):
        # A page may show output as comments below the command, or as a quotation.
        line = shown.removeprefix("# ").removeprefix("> ").lstrip() if is_page else shown
        if torn and line.startswith("|") and not line.endswith("|"):
            table.is_pasted = False
        is_header, is_call = "t/s" in line and _HEADER.search(line), calls.see(line)
        has_ended = table.rows or table.crash.reason
        if (
            (is_header and table.header)
            or (is_call and (table.header or has_ended))
            or (has_ended and _LISTING.match(line))
        ):
            yield from table.runs()
            table = _LlamaBenchTable(is_pasted=is_page)
        if is_call:
            table.command = calls.command
        elif is_header:
            table.header, table.line = cells_of(line) or [], table.line or number
        elif build := _BUILD.match(line):
            yield from table.runs(build)
            table = _LlamaBenchTable(is_pasted=is_page)
        else:
            table.take(number, line)
    yield from table.runs()


def _recognise(document: Document) -> bool:
    if document.mentions("t/s") and _HEADER.search(document.sample):
        return True
    return document.mentions("llama-bench", "ggml_") and not document.mentions("avg_ts")


FORMAT = Format("llama-bench-md", "llama.cpp llama-bench: its Markdown table", _recognise, _parse)
