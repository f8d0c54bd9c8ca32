"""A `benchmarks.yml` as a file to ingest: it holds no result, and each of its variants is a plan."""

import re
from collections.abc import Iterator

from perfdb.ingest.document import Document
from perfdb.ingest.format import Format
from perfdb.ingest.formats.graphcore.spec import Variant, read_spec
from perfdb.records import Plan
from perfdb.safety.bounded_yaml import has_lost_indentation

_WORK = re.compile(r"(?:cmd|notebook|torch|onnx) ?:")
_KEY = re.compile(r"( *)([^\s#:-][^:\n]{0,300}):(?: +(.*))?")
_FLOW_ENTRY = re.compile(r"\{(?:.{0,2000}, *)?(cmd|notebook|torch|onnx): *([^,}]*)")
_MODEL = re.compile(r"['\"]?(?:[A-Za-z_.][\w./-]*:[A-Za-z_{]|\S*\.(?:onnx|pt2?|pth)\b)")
_SPEED = re.compile(r"throughput|latency|time", re.IGNORECASE)


def plan_of(variant: Variant) -> Plan:
    """The plan for a variant. A spec names no device, so a run on any device measures it."""
    scores_only = bool(variant.data) and not any(_SPEED.search(metric.name) for metric in variant.data)
    details = {
        "command": variant.cmd,
        "notebook": variant.notebook,
        "torch": variant.torch,
        "onnx": variant.onnx,
        "location": variant.location,
        "convergence": "true" if variant.convergence else "",
    }
    return Plan(
        name=variant.name,
        benchmark=variant.benchmark,
        params=variant.params,
        kind="accuracy" if variant.convergence or scores_only else "timing",
        details={"entry": variant.benchmark} | {key: value for key, value in details.items() if value},
    )


def _recognise(document: Document) -> bool:
    sample = document.sample
    if not any(key in sample for key in ("cmd", "notebook", "torch:", "onnx:")) or not _WORK.search(sample):
        return False
    if "\ncmd:" in sample and ("\nregexp:" in sample or "\nparameters:" in sample or "\n<<:" in sample):
        return has_lost_indentation(sample)
    if document.path.suffix not in (".yml", ".yaml") and not _opens_as_yaml(document.opening):
        return False
    named_as_spec = re.search("bench|spec", document.path.name) is not None or "parameters:" in sample
    settings, entries = _outline(sample)
    # Other files list the versions of torch and onnx.
    works = [
        key in ("cmd", "notebook") or bool(_MODEL.match(value) or (named_as_spec and value.lstrip("'\"")[:1].isalpha()))
        for key, value in entries
    ]
    return sum(works) > settings


def _opens_as_yaml(opening: str) -> bool:
    first = next((line for line in opening.split("\n") if line.strip("- ") and not line.startswith("#")), "")
    return re.fullmatch(r"[\w.-]+:(?: +&\S+)? *", first) is not None


def _outline(sample: str) -> tuple[int, list[tuple[str, str]]]:
    """How many top-level keys hold a plain value, and the keys one level down that name some work."""
    settings, entries, indent = 0, [], None
    for found in filter(None, map(_KEY.fullmatch, sample.split("\n"))):
        value = (found[3] or "").strip()
        if not found[1]:
            indent = None
            settings += value[:1] not in ("", "&", "#", "{", "*")
            if inline := _FLOW_ENTRY.match(value):
                entries.append((inline[1], inline[2]))
        elif (indent := indent or found[1]) == found[1] and _WORK.fullmatch(f"{found[2]}:"):
            entries.append((found[2].strip(), value))
    return settings, entries


def _parse(document: Document) -> Iterator[Plan]:
    return map(plan_of, read_spec(document.text))


FORMAT = Format(
    name="graphcore-spec",
    summary="Graphcore's benchmarks.yml: the runs that it plans, and how to read their logs",
    recognise=_recognise,
    parse=_parse,
)
