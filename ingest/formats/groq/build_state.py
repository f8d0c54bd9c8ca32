"""GroqFlow's `NAME_state.yaml`: a build, with the figures of its latest benchmark and estimate."""

import re
from collections.abc import Iterator

from perfdb.ingest.document import Document
from perfdb.ingest.format import Format
from perfdb.ingest.formats.groq.shapes import batch_params, stored_shapes
from perfdb.ingest.results import result
from perfdb.ingest.structured.json_fields import object_in, text_in
from perfdb.ingest.text.numbers import number_or_none
from perfdb.records import Run
from perfdb.safety.bounded_yaml import load_yaml

_FIGURES = {
    "measured_latency": ("latency", "s"),
    "measured_throughput": ("throughput", "samples/s"),
    "deterministic_compute_latency": ("latency[on_chip]", "s"),
    "estimated_latency": ("latency[estimated]", "s"),
    "estimated_throughput": ("throughput[estimated]", "samples/s"),
    "estimated_pcie_input_latency": ("latency[estimated_pcie_in]", "s"),
    "estimated_pcie_output_latency": ("latency[estimated_pcie_out]", "s"),
}
_TOP_KEYS = re.compile(r"^(groqflow_version|config|info):", re.MULTILINE)


def _parse(document: Document) -> Iterator[Run]:
    state = object_in(load_yaml("\n".join(line for _, line in document.raw_lines())))
    config, info = object_in(state.get("config")), object_in(state.get("info"))
    results = [
        # All but the measured figures follow from the compiler's cycle count and the sizes of the tensors.
        result(metric, value, unit, label=key, line=document.line_of(f" {key}:"), exact="measured" not in key)
        for key, (metric, unit) in _FIGURES.items()
        if (value := number_or_none(info.get(key))) is not None
    ]
    broken = next((tool for tool in ("compiler", "assembler") if info.get(f"{tool}_success") is False), None)
    if not results and not broken:
        return
    params = batch_params(stored_shapes(state.get("expected_input_shapes")))
    if chips := text_in(state.get("num_chips_used")):
        params["devices"] = chips
    if info.get("converted_onnx_exported") is True:
        params["precision"] = "fp16"
    env = {"groqflow": state.get("groqflow_version"), "card": config.get("groqcard")}
    yield Run(
        results,
        benchmark=text_in(config.get("build_name")),
        backend="groqflow",
        params=params,
        hardware="GroqChip",
        env={key: text_in(value) for key, value in {**env, "parameters": info.get("num_parameters")}.items()},
        failure=broken and f"the {broken} failed",
        failure_line=document.line_of(f" {broken}_success:") if broken else None,
        line=1,
    )


def _recognise(document: Document) -> bool:
    return document.mentions("groqflow_version:") and len(set(_TOP_KEYS.findall(document.sample))) == 3


FORMAT = Format("groqflow-state", "GroqFlow's NAME_state.yaml, from its build cache", _recognise, _parse)
