"""The tables in sophon-demo's READMEs: bmrt_test's time, and the stages of each demo program. Both are per sample."""

import re
from collections.abc import Iterator
from dataclasses import replace

from perfdb.ingest.document import Document
from perfdb.ingest.format import Format, Priority
from perfdb.ingest.formats.sophgo.builds import BACKEND, PRECISION, chip_named, rate
from perfdb.ingest.formats.sophgo.model_files import model_file_params
from perfdb.ingest.numbers import NUMBER
from perfdb.ingest.outline import PlacedTable, header_lines, placed_tables
from perfdb.ingest.results import result
from perfdb.records import Result, Run

_CALCULATE = re.compile(r"calculate[ _]+time ?(?:[(（] ?(\w*) ?[)）])?", re.IGNORECASE)
_STAGE = re.compile(r"\b([a-z_]{1,40}?)[_ ]time ?(?:[(（] ?(\w+) ?[)）])?", re.IGNORECASE)
_FIGURE = re.compile(rf"({NUMBER}) ?([mu]?s)? ?(?:[(（](\d{{1,4}}) ?(?:images|张|batch)[^()]*[)）])?")
_MODEL_FILE = re.compile(r"(?<![\w./+-])[\w./+-]+\.bmodel")
_BUILD_WORDS = re.compile(
    rf"[_-](?:{PRECISION}|(?:bm)?168[48]x?|cv186(?:x|ah)|\dcores?|core\d|asym)(?![a-z0-9])", re.IGNORECASE
)
_BOXES = {"SE5": "BM1684", "SE7": "BM1684X", "SE9-16": "BM1688", "SE9-8": "CV186X"}
_CARDS = {"SC5": "BM1684", "SC7": "BM1684X", "SRM1": "BM1684X"}
_STATED_UNITS = {"ms": r"毫秒|millisecond|单位\S{0,3}ms|\(ms\)", "s": r"单位[均为是]{1,2}秒|in seconds|\(s\)"}


def _parse(document: Document) -> Iterator[Run]:
    for placed in placed_tables(document):
        header = placed.table.header
        theoretical = any(map(_CALCULATE.search, header))
        if not theoretical and not any("inference_time" in label for label in header):
            continue
        pattern, unit = _CALCULATE if theoretical else _STAGE, _unit_in_notes(placed)
        timed = {i: found for i, label in enumerate(header) if (found := pattern.search(label))}
        units = {i: found[pattern.groups] or unit for i, found in timed.items()}
        if not all(units.values()):
            document.warn(
                "this table's unit is not stated, so it is left out. Add (ms) to its header.", placed.table.line
            )
            continue
        rows = list(_filled_rows(placed, set(timed)))
        names = [[cell for i, cell in enumerate(cells) if i not in timed] for _, cells in rows]
        builds = {tuple(cell for cell in row if ".bmodel" in cell or _chip_of(cell)) for row in names}
        # A model file can hold several stages, each with a row of its own. Otherwise a further column is a remark.
        further = "program" if not theoretical else "stage" if len(builds) < len(rows) else ""
        for (line, cells), row in zip(rows, names, strict=True):
            run = _build(line, row, further)
            results = [one for i in timed if i < len(cells) for one in _results(header[i], cells[i], units[i], line)]
            if run and results:
                yield replace(run, results=results)


def _results(label: str, cell: str, unit: str, line: int) -> list[Result]:
    figure, stage = _FIGURE.fullmatch(cell), None if _CALCULATE.search(label) else _STAGE.search(label)
    if not figure:
        return []
    name = f"{stage[1].lower()}_time" if stage else "latency"
    # A note such as `(4 images)` marks the rare figure that was not divided by the batch size.
    time = result(name if figure[3] else f"{name}[per_sample]", figure[1], figure[2] or unit, label=label, line=line)
    return [time] if stage else [time, *rate("throughput", "samples/s", int(figure[3] or 1), time)]


def _unit_in_notes(placed: PlacedTable) -> str:
    notes = " ".join(placed.section.prose)
    return next((unit for unit, words in _STATED_UNITS.items() if re.search(words, notes)), "")


def _filled_rows(placed: PlacedTable, timed: set[int]) -> Iterator[tuple[int, list[str]]]:
    """`^` repeats the cell above, and so does a blank among the names."""
    above: dict[int, str] = {}
    for line, cells in placed.table.rows:
        if len(cells) <= len(placed.table.header):
            repeats = [cell == "^" or (not cell and i not in timed) for i, cell in enumerate(cells)]
            above = {i: above.get(i, "") if repeats[i] else cell for i, cell in enumerate(cells)}
            yield line, list(above.values())


def _build(line: int, names: list[str], further: str) -> Run | None:
    """`further` is the param for what the row names besides its model file and platform."""
    files = next(filter(None, (_MODEL_FILE.findall(cell) for cell in names if ".bmodel" in cell)), [])
    if not files:
        return None
    others = [cell for cell in names if cell and ".bmodel" not in cell]
    platform = next((cell for cell in others if _chip_of(cell)), "")
    params = model_file_params(files[0])
    if further and (rest := " ".join(cell for cell in others if cell != platform)):
        params[further] = rest
    if ("pcie" in platform.lower() or platform.startswith(tuple(_CARDS))) and further == "program":
        params["host"] = "pcie"
    return Run(
        # A program may run several models in a row, which is other work than the first of them alone.
        benchmark="+".join(dict.fromkeys(map(_model_name, files))),
        backend=BACKEND,
        params=params,
        # The platform ran it; a CV186X also runs files that were built for the BM1688.
        hardware=_chip_of(platform) or chip_named(files[0]),
        env={"model_file": files[0], "platform": platform},
        line=line,
    )


def _model_name(file: str) -> str:
    stem, batch_size = file.rpartition("/")[2].removesuffix(".bmodel"), model_file_params(file).get("batch_size")
    return _BUILD_WORDS.sub("", re.sub(rf"[_-]{batch_size}b(?=(?:_\dcore)?$)", "", stem))


def _chip_of(platform: str) -> str | None:
    if re.search(r"\.(?:py|soc|pcie)$", platform):
        return None
    products = (_BOXES | _CARDS).items()
    return chip_named(platform) or next((chip for product, chip in products if platform.startswith(product)), None)


def _recognise(document: Document) -> bool:
    if not document.mentions(".bmodel", "|") or document.path.suffix == ".py":
        return False
    return any(_CALCULATE.search(line) or "inference_time" in line for line in header_lines(document))


FORMAT = Format(
    name="sophon-demo-table",
    summary="Sophgo sophon-demo's READMEs: tables of calculate time and of each program's stages",
    recognise=_recognise,
    parse=_parse,
    priority=Priority.WRAPPER,
)
