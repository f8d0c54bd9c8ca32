"""vLLM's benchmarks, by the keys of their JSON. The console's labels are turned into the same keys."""

import re
from collections.abc import Mapping

from perfdb.ingest.document import Document
from perfdb.ingest.figures import LabelMeaning
from perfdb.ingest.formats.inference.statistics import statistic_name
from perfdb.ingest.text.arguments import model_name
from perfdb.ingest.text.numbers import number_or_none
from perfdb.records import Origin, Param, Result, Run
from perfdb.terms.metrics import measure_of
from perfdb.terms.params import precision_name

# Only generated tokens make the plain throughput: a rate that counts the prompt too is several times as high.
_FIGURES = {
    "output_throughput": LabelMeaning("throughput", "tokens/s"),
    "max_output_tokens_per_s": LabelMeaning("throughput_max", "tokens/s"),
    "input_throughput": LabelMeaning("throughput[input]", "tokens/s"),
    **dict.fromkeys(
        ("total_token_throughput", "total_throughput", "tokens_per_second"),
        LabelMeaning("throughput[total]", "tokens/s"),
    ),
    **dict.fromkeys(("request_throughput", "requests_per_second"), LabelMeaning("throughput[requests]", "requests/s")),
    **dict.fromkeys(("request_goodput", "request_goodput:"), LabelMeaning("goodput", "requests/s")),
    "input_sequence_throughput": LabelMeaning("throughput[inputs]", "items/s"),
    "spec_decode_acceptance_rate": LabelMeaning("acceptance_rate", "%", better="higher"),
    **dict.fromkeys(
        ("spec_decode_acceptance_length", "accept_length"), LabelMeaning("acceptance_length", better="higher")
    ),
}
_LATENCY = re.compile(r"(mean|median|max|p\d{1,3}(?:\.\d{1,6})?)_(ttft|tpot|itl|e2el|e2e_latency|latency)_ms")
_BACKENDS = dict.fromkeys(("sgl", "sglang-oai", "sglang-oai-chat", "sglang-native", "engine", "runtime"), "sglang")
_CLIENTS = ("openai", "vllm", "hf", "infinity", "jinaai")
_DEFAULTS = {"request_rate": float("inf"), "burstiness": 1, "devices": 1, "pp": 1}


def figure_of(key: str) -> LabelMeaning | None:
    if latency := _LATENCY.fullmatch(key):
        # A serving report has no headline among its statistics, so the mean keeps its suffix, as MLPerf's does.
        measure = "latency" if latency[2].startswith("e2e") else latency[2]
        return LabelMeaning(f"{measure}_mean" if latency[1] == "mean" else statistic_name(measure, latency[1]), "ms")
    return _FIGURES.get(key)


def run_of(scenario: str, facts: Mapping[str, str], results: list[Result], line: int) -> Run:
    """`facts` are the arguments and the counts. With no request completed the tool still reports, in zeros."""
    completed = number_or_none(facts.get("completed"))
    all_failed = completed == 0 or (bool(results) and not any(found.value for found in results))
    stated = _stated_work(scenario, facts)
    measured = {key: value for key, value in _measured_lengths(facts, completed).items() if key not in stated}
    model = facts.get("model_id") or facts.get("model") or facts.get("model_path", "")
    return Run(
        results=[] if all_failed else _without_false_peak(_without_untimed(results)),
        benchmark=model_name(model),
        backend=_backend(facts),
        params={"scenario": scenario, **stated, **measured},
        env={
            "model": model,
            "dataset": facts.get("dataset_name", ""),
            "failed_requests": _failed_requests(facts, completed),
        },
        failure="no request succeeded" if all_failed else None,
        line=line,
        origins=dict.fromkeys(measured, Origin.INFERRED),
    )


def with_warning(run: Run, document: Document) -> Run:
    """A run that lost some requests stays ok, since load tests often do; but its figures leave those out."""
    if not run.failure and (failed := run.env["failed_requests"]):
        advice = "If that makes it unfit to compare, use `perfdb exclude`."
        document.warn(
            f"{failed} of this run's requests failed, and its figures count only the rest. {advice}", run.line
        )
    return run


def _failed_requests(facts: Mapping[str, str], completed: float | None) -> str:
    """Until late 2025 failures were not counted. SGLang's generated prompts take their number from other arguments."""
    failed, asked = number_or_none(facts.get("failed")), number_or_none(facts.get("num_prompts"))
    if failed is None and asked and completed and not facts.get("dataset_name", "").startswith("generated"):
        failed = asked - completed
    return f"{failed:.0f}" if failed and failed > 0 else ""


def _without_untimed(results: list[Result]) -> list[Result]:
    """With no streamed token to time, as in an answer of one token, every statistic of that latency is printed as 0."""
    timed = {measure_of(found.metric) for found in results if found.value}
    return [found for found in results if found.unit != "s" or measure_of(found.metric) in timed]


def _without_false_peak(results: list[Result]) -> list[Result]:
    """The peak counts streamed chunks as tokens. A chunk holds several under speculation, or if the mean is higher."""
    values = {found.metric: found.value for found in results}
    if "acceptance_length" in values or values.get("throughput_max", 0) < values.get("throughput", 0):
        return [found for found in results if found.metric != "throughput_max"]
    return results


def _backend(facts: Mapping[str, str]) -> str:
    """The tool's `backend` is the kind of API that it spoke, unless it names another server."""
    name = (facts.get("framework") or facts.get("backend", "")).lower()
    return "vllm" if not name or name.partition("-")[0] in _CLIENTS else _BACKENDS.get(name, name)


def _stated_work(scenario: str, facts: Mapping[str, str]) -> dict[str, Param]:
    # A namespace holds the lengths of every kind of data set, used or not.
    prefix = f"{facts.get('dataset_name', 'random')}_"
    keys = {
        "input_len": ("input_len", f"{prefix}input_len", "sampled_input_len"),
        "output_len": ("output_len", f"{prefix}output_len", "sampled_output_len"),
        "batch_size": ("batch_size",) if scenario == "latency" else (),
        "prompts": () if scenario == "latency" else ("num_prompts", "num_requests"),
        "request_rate": ("request_rate",),
        "ramp_up_start_rps": ("ramp_up_start_rps",),
        "ramp_up_end_rps": ("ramp_up_end_rps",),
        "burstiness": ("burstiness",),
        "concurrency": ("max_concurrency",),
        "max_num_seqs": ("max_num_seqs",) if scenario == "throughput" else (),
        "devices": ("tensor_parallel_size", "tp", "tp_size"),
        "pp": ("pipeline_parallel_size",),
    }
    params: dict[str, Param] = {}
    for name, spellings in keys.items():
        value = next(filter(None, (number_or_none(facts.get(key)) for key in spellings)), None)
        if value and value > 0 and value != _DEFAULTS.get(name):
            params[name] = value
    if isinstance(stages := params.get("pp"), float):
        params["devices"] = stages * float(params.get("devices", 1))
    if precision := precision_name(facts.get("dtype", "")):
        params["precision"] = precision
    if quantization := facts.get("quantization"):
        params["quantization"] = quantization
    return params


def _measured_lengths(facts: Mapping[str, str], completed: float | None) -> dict[str, Param]:
    """Tells apart the workloads of reports that do not state theirs. Answers count only if all were of one length."""
    if not completed or not 0 < completed < 1e12:
        return {}
    lengths: dict[str, Param] = {"prompts": completed + (number_or_none(facts.get("failed")) or 0)}
    prompt, answer = (number_or_none(facts.get(f"total_{side}_tokens")) for side in ("input", "output"))
    if prompt and 0 < prompt < 1e15:
        lengths["input_len"] = round(prompt / completed)
    if answer and 0 < answer < 1e15 and answer % completed == 0:
        lengths["output_len"] = answer // completed
    return lengths
