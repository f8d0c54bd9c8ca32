import pytest
from parsing import SAMPLES, by_metric, parse_text, values

LOG = (SAMPLES / "groqflow/intent_small.log").read_text(encoding="utf-8")
BUILD = LOG[: LOG.index("Preprocessing")]
TABLE = LOG[LOG.index("+---") : LOG.index("Proof point")]
CACHED = 'Woohoo! Build "intent_small" (build_name auto-selected) found in cache. Loading it!\n'


def test_the_rows_are_two_devices_with_eight_printed_values():
    cpu, groq = parse_text(LOG).runs
    assert (cpu.benchmark, cpu.hardware, cpu.backend, cpu.params) == ("intent_small", "CPU", "torch", {})
    assert (groq.hardware, groq.backend, groq.params) == ("GroqChip", "groqflow", {"precision": "fp16"})
    assert values(cpu) == {"accuracy": 88.11, "latency": 0.00343, "throughput": 291.52}
    assert values(groq) == {
        "accuracy": 88.0,
        "latency": 0.00009,
        "throughput": 11204.37,
        "latency[on_chip]": 0.00005,
        "throughput[on_chip]": 19650.66,
    }
    assert {(result.line, result.derived) for result in groq.results} == {(17, False)}
    assert cpu.status == groq.status == "ok"


def test_only_on_chip_figures_are_exact_and_latency_keeps_its_rounding():
    groq = parse_text(LOG).runs[1]
    assert [result.metric for result in groq.results if result.exact] == ["latency[on_chip]", "throughput[on_chip]"]
    assert by_metric(groq)["latency"].resolution == 1e-5


@pytest.mark.parametrize(
    ("label", "cell", "expected"),
    [
        ("F1 Score", "81.25%", ("f1", 81.25, "%", "higher")),
        ("Mean IoU", "0.6120", ("miou", 0.612, "", "higher")),
        ("Spearman Rank Correlation Coefficient", "0.7741", ("spearman", 0.7741, "", "higher")),
        ("mAP @ 0.5:0.95", "0.3310", ("map", 0.331, "", "higher")),
        ("MSE", "0.0042", ("mse", 0.0042, "", "lower")),
    ],
)
def test_the_earliest_tables_hold_only_a_score(label, cell, expected):
    rule = "+--------+-----+\n"
    runs = parse_text(f"{rule}| Source | {label} |\n{rule}| cpu | {cell} |\n| groq | {cell} |\n{rule}").runs
    assert [(r.metric, r.value, r.unit, r.better) for run in runs for r in run.results] == [expected, expected]


def test_an_onnx_model_runs_the_cpu_row_on_onnxruntime():
    assert parse_text(LOG.replace("using PyTorch model (CPU)", "on CPU (ONNX)")).runs[0].backend == "onnxruntime"


def test_a_cached_build_has_a_precision_only_if_the_file_shows_it_being_built():
    alone = parse_text(CACHED + TABLE).runs[1]
    assert (alone.benchmark, alone.params) == ("intent_small", {})
    assert parse_text(LOG + CACHED + TABLE).runs[3].params == {"precision": "fp16"}


def test_a_rebuild_gives_the_new_shape():
    change = "changed from {'input_ids': (1, 64)} to {'mask': (2, 96), 'input_ids': (2, 96)} since"
    cpu, groq = parse_text(f' - Input shape of model "intent_small" {change}\n{LOG}').runs
    assert cpu.params == {"batch_size": 2, "seq_len": 96}
    assert groq.params == {"batch_size": 2, "seq_len": 96, "precision": "fp16"}


def test_each_table_is_a_run_that_inherits_nothing_from_the_one_before():
    runs = parse_text(f"{LOG}{TABLE}Proof point /srv/other.py finished!\n{TABLE}").runs
    assert [(run.benchmark, run.params) for run in runs[1::2]] == [
        ("intent_small", {"precision": "fp16"}),
        ("other", {}),
        ("", {}),
    ]


@pytest.mark.parametrize(
    "pasted",
    [
        LOG.replace("\n", "\n      "),
        LOG.replace("\n", "\n\n"),
        LOG.replace("|  groq", "UserWarning: late output from another thread\n|  groq"),
        LOG.replace("    ✓ Compiling", 'Building "intent_small"\n    ✓ Compiling'),
        LOG[: LOG.index("19650.66  |") + 11],
    ],
    ids=["indented", "double spaced", "interleaved", "redrawn", "no closing rule"],
)
def test_a_pasted_log_reads_the_same(pasted):
    def facts(text):
        return [(run.status, run.benchmark, run.params, values(run)) for run in parse_text(text).runs]

    assert facts(pasted) == facts(LOG)


def test_a_row_cut_inside_a_number_fails_and_keeps_its_whole_cells():
    cpu, groq = parse_text(LOG[: LOG.index("204.37")]).runs
    assert cpu.status == "ok"
    assert (groq.failure, values(groq)) == ("cut off", {"accuracy": 88.0, "latency": 0.00009})


def test_a_row_with_a_cell_too_many_gives_no_values():
    groq = parse_text(LOG.replace("88.00%", "88.00% | 7")).runs[1]
    assert (groq.status, values(groq)) == ("failed", {})


def test_a_run_that_stops_before_its_table_fails_and_leaves_the_next_alone():
    stopped, *rest = parse_text(LOG[: LOG.index("100%")] + LOG).runs
    assert (stopped.benchmark, stopped.hardware, stopped.failure) == ("intent_small", "GroqChip", "cut off")
    assert [run.status for run in rest] == ["ok", "ok"]


def test_a_build_that_crashes_is_a_failed_run():
    crash = 'Traceback (most recent call last):\n  File "/srv/groqflow/stage.py", line 9\nStageError: no fit\n'
    run = parse_text(f'Building "huge"\n{crash}').run
    assert (run.benchmark, run.failure, run.failure_line) == ("huge", "crashed: StageError: no fit", 4)


def test_a_build_alone_is_no_run():
    assert parse_text(BUILD).runs == []
    assert len(parse_text(BUILD + LOG).runs) == 2


def test_other_tables_and_the_tools_source_are_not_claimed():
    assert parse_text("| Source | Rows |\n|---|---|\n| web | 4 |\n").format != "groqflow"
    assert parse_text('    print("Running inference on GroqChip.")\n').format != "groqflow"
