"""The tables that Lambda compiles from its tree: a row for each system, and a column for each model."""

import re
from collections.abc import Iterator

from perfdb.ingest.document import Document
from perfdb.ingest.format import Format
from perfdb.ingest.formats.nvidia.lambda_labs.tree import benchmark_named, system_device, system_params
from perfdb.ingest.results import result
from perfdb.ingest.tables.delimited import find_header, rows
from perfdb.ingest.text.numbers import number_or_none
from perfdb.records import Origin, Run

# The tables of batch sizes have the same header, so only the name says that these are rates.
_NAME = re.compile(r"train-throughput.*?(fp16|fp32)")
_UNITS = {
    **dict.fromkeys(("ssd", "resnet50", "maskrcnn", "ncf", "bert_base_squad", "bert_large_squad"), "samples/s"),
    **dict.fromkeys(("gnmt", "transformerxlbase", "transformerxllarge"), "tokens/s"),
    **dict.fromkeys(("tacotron2", "waveglow"), "items/s"),
}


def _is_header(names: set[str]) -> bool:
    return len(names & _UNITS.keys()) >= 3


def _parse(document: Document) -> Iterator[Run]:
    header, name = find_header(document, _is_header), _NAME.search(document.path.name)
    if not (header and name):
        return
    for line, cells in rows(document, header, texts=header.names[:1]):
        system = cells.get(header.names[0], "")
        folder = system.replace(" ", "_")
        params = system_params(name[1], folder)
        if count := number_or_none(cells.get("num_gpu")):
            params["devices"] = int(count) if count.is_integer() else count
        for model, cell in cells.items():
            # A model that did not run is given as zero.
            if model in _UNITS and number_or_none(cell):
                yield Run(
                    results=[result("throughput", cell, _UNITS[model], label=model, line=line)],
                    benchmark=benchmark_named(model),
                    backend="torch",
                    params=params,
                    hardware=system_device(folder),
                    env={"system": system},
                    line=line,
                    origins={"precision": Origin.PATH},
                )


FORMAT = Format(
    "lambda-csv",
    "Lambda's deeplearning-benchmark: its tables of training throughput",
    lambda document: bool(_NAME.search(document.path.name) and find_header(document, _is_header)),
    _parse,
)
