"""What nccl-tests saves with `-J`."""

from collections.abc import Iterator

from perfdb.ingest.document import Document
from perfdb.ingest.format import Format
from perfdb.ingest.formats.suites.nccl.sweep import Sweep, collective_in
from perfdb.ingest.results import result
from perfdb.ingest.structured.json_fields import list_in, object_in, objects_in, text_in
from perfdb.ingest.structured.json_line_numbers import JsonPlaces
from perfdb.ingest.structured.json_objects import has_keys
from perfdb.ingest.text.numbers import number_or_none
from perfdb.records import Run

_COLUMNS = {"time": "time", "cpu_time": "cputime", "alg_bw": "algbw", "bus_bw": "busbw", "nwrong": "#wrong"}


def _parse(document: Document) -> Iterator[Run]:
    """Its `env` is the whole environment of the job, and is not kept."""
    saved, places = object_in(document.json), JsonPlaces(document.text)
    sweep = Sweep(collective_in(text_in(next(iter(list_in(saved.get("args"))), ""))), 1)
    for rank in objects_in(object_in(saved, "config").get("devices")):
        sweep.ranks[text_in(rank.get("rank"))] = text_in(rank.get("hostname")), text_in(rank.get("device_info"))
        sweep.process = sweep.process or f"{text_in(rank.get('hostname'))} {text_in(rank.get('pid'))}"
    for row in objects_in(saved.get("results")):
        halves = {
            in_place: {column: object_in(row, key).get(name) for name, column in _COLUMNS.items()}
            for in_place, key in ((False, "out_of_place"), (True, "in_place"))
        }
        work = {name: text_in(row.get(name)) for name in ("size", "type", "redop", "root")}
        sweep.add_row(work, halves, places.next("size"))
    if count := number_or_none(object_in(saved, "out_of_bounds").get("count")):
        sweep.wrong = sweep.wrong or (f"{count:g} values out of bounds", None)
    # Some versions misspell it.
    mean = object_in(saved, "average_bus_bandwidth") or object_in(saved, "average_bus_bandwidith")
    if value := number_or_none(mean.get("bandwidth") or mean.get("bandwidith")):
        sweep.mean = result("bandwidth_mean", value, "GB/s", label="average_bus_bandwidth", line=places.next("okay"))
    return sweep.runs()


FORMAT = Format(
    "nccl-tests-json",
    "nccl-tests -J: the time and bandwidth at each size",
    lambda document: has_keys(document, "results", "alg_bw", "bus_bw", "in_place"),
    _parse,
)
