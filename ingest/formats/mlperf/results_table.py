"""A round's results: `summary_results.json`, and the submission checker's `summary.csv`."""

from collections.abc import Iterator, Mapping

from perfdb.ingest.document import Document
from perfdb.ingest.format import Format
from perfdb.ingest.formats.mlperf.accuracy import scores_in
from perfdb.ingest.formats.mlperf.models import LEGACY_MULTI_STREAM, model_name, scenario_name
from perfdb.ingest.formats.mlperf.submission import hardware_named, system_name
from perfdb.ingest.formats.mlperf.system import described, precision_of
from perfdb.ingest.results import result
from perfdb.ingest.structured.json_fields import objects_in, text_in
from perfdb.ingest.structured.json_line_numbers import JsonPlaces
from perfdb.ingest.tables.known_columns import KnownColumns
from perfdb.ingest.text.numbers import number_or_none
from perfdb.records import Commit, Origin, Result, Run

# The JSON's names for the CSV's columns. `Model` is the benchmark in one and the model used in the other.
_COLUMNS = {
    "Performance_Result": "result",
    "Performance_Units": "units",
    "Submitter": "organization",
    "Category": "division",
    "Suite": "systemtype",
    "System": "systemname",
    "Model": "mlperfmodel",
    "UsedModel": "model",
    "Accelerator": "accelerator_model_name",
    "a#": "accelerators_per_node",
    "Nodes": "number_of_nodes",
    "Processor": "host_processor_model_name",
    "Software": "framework",
}
_MEASURES = {
    "samples/s": ("throughput", "samples/s"),
    "queries/s": ("throughput", "samples/s"),  # A Server query is one sample.
    "tokens/s": ("throughput", "tokens/s"),
    "latency (ms)": ("latency", "ms"),
    "latency (s)": ("latency", "s"),
    "streams": ("streams", ""),
    "watts": ("power", "W"),
    "power (w)": ("power", "W"),
    "millijoules": ("energy", "millijoules"),
    "joules": ("energy", "J"),
}
# The earliest tables have no column of units, and a bare number for accuracy.
_EARLY_UNITS = {"Offline": "Samples/s", "Server": "Queries/s", "SingleStream": "Latency (ms)", "MultiStream": "Streams"}
_EARLY_SCORES = {"resnet": "acc", "rnnt": "acc", "ssd": "mAP", "bert": "F1", "dlrm": "AUC", "3d-unet": "DICE"}
_CSV = KnownColumns("organization", "platform", "model", "scenario", "result")

Row = Mapping[str, str]


def _recognise(document: Document) -> bool:
    if document.opening.startswith("["):
        return document.mentions('"Performance_Result"', '"Scenario"', '"Platform"')
    return _CSV.are_in(document)


def _rows(document: Document) -> Iterator[tuple[int, Row]]:
    if not document.opening.startswith("["):
        for line, cells in _CSV.rows(document):
            yield line, {name.replace(" ", "_"): cell for name, cell in cells.items()}
        return
    places = JsonPlaces(document.text)
    for row in objects_in(document.json):
        line = places.next("Performance_Result" if "Performance_Result" in row else "Scenario")
        yield line, {_COLUMNS.get(key, key.lower()): text_in(value) for key, value in row.items()}


def _parse(document: Document) -> Iterator[Run]:
    for line, row in _rows(document):
        scenario = scenario_name(row.get("scenario", "")) or row.get("scenario", "")
        is_inferable = "units" not in row or scenario in ("Offline", "Server")
        unit = row.get("units") or (_EARLY_UNITS.get(scenario, "") if is_inferable else "")
        figures = [
            _figure(row.get("result", ""), unit, line),
            _figure(row.get("power_result", ""), row.get("power_units", ""), line),
        ]
        if not any(figures):
            document.warn("the row has no score in a known unit. Kept the other rows.", line)
            continue
        is_power_row = figures[0] is not None and figures[0].metric in ("power", "energy")
        scores = [] if is_power_row else scores_in(_labelled_accuracy(row), line)
        results = [*filter(None, figures), *scores]
        yield _run(row, LEGACY_MULTI_STREAM if results[0].metric == "streams" else scenario, results, line)


def _labelled_accuracy(row: Row) -> str:
    printed, task = row.get("accuracy", ""), row.get("mlperfmodel", "")
    label = next((label for model, label in _EARLY_SCORES.items() if task.startswith(model)), None)
    return f"{label}: {printed}" if label and number_or_none(printed) is not None else printed


def _figure(value: str, printed_unit: str, line: int) -> Result | None:
    if number_or_none(value) is None or printed_unit.lower() not in _MEASURES:
        return None
    metric, unit = _MEASURES[printed_unit.lower()]
    return result(metric, value, unit, label=printed_unit, line=line, better="higher" if not unit else "by name")


def _run(row: Row, scenario: str, results: list[Result], line: int) -> Run:
    system = described({**row, "system_name": row.get("systemname")})
    task = model_name(row.get("mlperfmodel") or row.get("model", ""))
    model = model_name(row.get("model") or task)
    name = system_name(row.get("organization", ""), row.get("platform", ""))
    params = {
        **system.params,
        "scenario": scenario,
        "system": name,
        "division": row.get("division", "").lower(),
        "precision": precision_of(row.get("weight_data_types")) or "",
        # The open division may enter any model for a benchmark's task.
        "task": task if task != model else "",
    }
    env = {**system.env, "suite": row.get("systemtype", ""), "availability": row.get("availability", "")}
    if row.get("inferred", "").lower() in ("1", "true"):
        env["inferred"] = "from another scenario's test"
    version, errors = row.get("version", ""), number_or_none(row.get("errors"))
    return Run(
        results,
        benchmark=model,
        backend=system.backend,
        params={key: value for key, value in params.items() if value},
        hardware=system.hardware or hardware_named(row.get("platform", "")) or None,
        origins={} if system.hardware else {"hardware": Origin.INFERRED},
        commit=Commit(f"mlperf-{version}") if version else None,
        env={key: value for key, value in env.items() if value},
        failure="invalid: the submission checker found errors" if errors else None,
        line=line,
        failure_line=line if errors else None,
        key=f"mlperf {version} {params['division']} {name} {task} {model} {scenario} {results[0].value!r}",
    )


FORMAT = Format(
    name="mlperf-results-table",
    summary="MLPerf results table, as JSON or the checker's CSV: one score a row, for a whole system",
    recognise=_recognise,
    parse=_parse,
)
