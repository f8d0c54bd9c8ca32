"""What `matrix` puts down and across, asked and unasked."""

import pytest

from perfdb.report.layouts.choose.matrix import matrix_sheet
from perfdb.report.renderers.text import render_text


def result(value, hardware="A10", benchmark="net", metric="throughput", backend="", more=(), **params):
    unit = "tokens/s" if metric == "throughput" else "ms"
    facts = {"benchmark": benchmark, "hardware": hardware, "backend": backend, "params": params}
    return facts | {"metric": metric, "unit": unit, "value": value} | dict(more)


def crash(**facts):
    return result(None, **facts) | {"metric": None, "status": "failed", "failure": "crashed"}


def served(speed, wait, hardware, rate, **params):
    load = {"request_rate": rate, "prompts": 100 * rate, **params}
    return [result(speed, hardware, **load), result(wait, hardware, metric="ttft_p99", **load)]


@pytest.fixture
def store(db, write):
    return lambda *rows: db.ingest(write("rows.jsonl", list(rows)))


def grid(matrix):
    """Each row's values, or the state of a cell that has none, by column."""
    names = [column.name for column in matrix.columns]
    return [
        {name: cell.value or cell.state for name, cell in zip(names, row.cells, strict=True)} for row in matrix.rows
    ]


def text(matrix, width=None):
    return render_text(matrix_sheet(matrix), width=width)


BUILDS = [
    {"provider": "ROCm", "setup": "rocm-6.4", "n_ubatch": 2048},
    {"provider": "ROCm", "setup": "rocm-7.2", "n_ubatch": 2048},
    {"provider": "Vulkan", "driver": "radv"},
    {"provider": "Vulkan", "driver": "the maker's own open driver"},
]


@pytest.mark.parametrize("options", [{}, {"rows": "benchmark", "columns": "backend"}, {"columns": "provider"}])
def test_models_by_build_on_one_device_are_a_dense_table_for_each_test(db, store, options):
    models = [f"a model with rather a long name, number {number}" for number in range(12)]
    store(
        *(
            result(100 + place, benchmark=model, backend="engine", test=test, depth=depth, size=f"{number}GiB", **build)
            for number, model in enumerate(models)
            for place, build in enumerate(BUILDS)
            for test in ("pp512", "tg128")
            for depth in (0, 4096, 8192)
        )
    )
    found = db.matrix(**options)
    row = {"rocm-6.4": 100, "rocm-7.2": 101, "Vulkan radv": 102, "Vulkan the maker's own open driver": 103}
    assert grid(found) == [row] * 24
    assert found.held == {"depth": 0}
    lines = text(found).splitlines()
    assert {"pp512", "tg128"} < set(lines) and max(map(len, lines)) <= 120
    assert "GiB" not in text(found)
    assert len(db.matrix(everything=True, **options).rows) == 72


def test_with_one_device_and_one_backend_the_swept_param_goes_across(db, store):
    store(
        *(
            result(size * gain, precision=name, batch_size=size)
            for name, gain in (("fp32", 1), ("fp16", 3))
            for size in (1, 8)
        )
    )
    assert grid(db.matrix()) == [{"fp32": 1, "fp16": 3}, {"fp32": 8, "fp16": 24}]
    assert grid(db.matrix(columns="batch")) == [{"b1": 3, "b8": 24}, {"b1": 1, "b8": 8}]
    assert db.matrix(columns="batch", baseline="8").baseline == "b8"


def test_with_models_across_the_best_is_found_down_each_column(db, store):
    store(
        result(5, "A10", "x", seq_len=8), result(9, "T4", "x", seq_len=8), result(70, "A10", "y"), result(60, "T4", "y")
    )
    found = db.matrix(rows="hardware", columns="benchmark")
    assert grid(found) == [{"x": 5, "y": 70}, {"x": 9, "y": 60}]
    assert [(row["value"], row["ratio"]) for row in found.records() if row["best"]] == [(70, None), (9, None)]


def test_hosts_and_commits_are_axes_with_the_values_that_history_has(each_engine, db, store, cli):
    runs = [("v1", "n1", 10), ("v2", "n1", 20), ("v2", "n1", 80), ("v2", "n2", 5), ("v10", "n2", 7)]
    store(*(result(value, more={"commit": commit, "env": {"host": host}}) for commit, host, value in runs))
    assert grid(db.matrix(columns="host")) == [{"n1": pytest.approx(40), "n2": 7}]
    by_commit = [(row["commit"], row["value"], row["runs"]) for row in db.matrix(columns="commit").records()]
    assert by_commit == [(row["commit"], row["value"], row["runs"]) for row in db.history("net").records()]
    assert [row["n2"] for row in grid(db.matrix(rows="commit", columns="host"))] == ["not run", 5, 7]
    assert "n=3" in cli("matrix", "--columns", "commit").out


def test_batch_sizes_tuned_for_each_device_line_up_for_throughput_and_not_for_latency(db, store):
    tuned = [("A10", 8, 100), ("L4", 8, 90), ("A100", 32, 500)]
    store(
        *(
            result(value, name, metric=metric, batch_size=size)
            for name, size, value in tuned
            for metric in ("throughput", "latency")
        )
    )
    found = db.matrix()
    assert grid(found) == [{"L4": 90, "A100": 500, "A10": 100}]
    assert "b32 500.0" in text(found) and "its own batch_size" in found.notes[0]
    assert len(db.matrix(metric="latency").rows) == len(db.matrix(everything=True).rows) == 2


@pytest.mark.parametrize(
    ("stated", "rows"),
    [
        ([{"precision": "fp16"}], 1),
        ([{"precision": "fp16"}, {"precision": "int8"}], 3),
        ([{"devices": 8}], 2),
        ([{"mode": "train"}], 2),
    ],
)
def test_a_param_that_one_log_leaves_unsaid_parts_no_rows_unless_it_would_be_a_guess(db, store, stated, rows):
    store(result(10, "CPU", backend="torch"), *(result(400, "GroqChip", backend="groqflow", **one) for one in stated))
    assert len(db.matrix().rows) == rows


def test_side_experiments_stay_at_their_usual_value_unless_asked_for(db, store):
    usual = [result(100, name, tp=1) for name in ("A10", "A100", "L4", "T4")]
    store(*usual, result(180, "L4", tp=2), result(30, "L4", "large", tp=4))
    found = db.matrix()
    assert [row.facts["tp"] for row in found.rows] == [4, 1]
    assert "usual tp=1" in found.notes[0]
    assert [len(db.matrix(**asked).rows) for asked in ({"rows": "tp"}, {"where": "tp>0"}, {"everything": True})] == [
        3
    ] * 3


def test_a_benchmark_that_crashed_everywhere_is_a_row_of_failures(db, store):
    loaded = result(3, "A100", "broken", "load_time") | {"status": "failed", "failure": "crashed"}
    store(result(10, "A10"), result(20, "A100"), crash(hardware="A10", benchmark="broken"), loaded)
    assert grid(db.matrix()) == [{"A10": "failed", "A100": "failed"}, {"A10": 10, "A100": 20}]
    assert "! failed" in text(db.matrix("broken"))


def test_a_crash_that_says_little_of_itself_fills_gaps_and_hides_no_result(db, write):
    measured = [result(10, name, depth=0, more={"commit": "v1"}) for name in ("A10", "T4")]
    db.ingest(write("a.jsonl", [*measured, result(5, "A10", depth=8, more={"commit": "v1"})]))
    db.ingest(write("b.jsonl", [crash(hardware="T4")]))
    assert grid(db.matrix()) == [{"A10": 10, "T4": 10}, {"A10": 5, "T4": "failed"}]


def test_a_fixed_rate_compares_latency_and_a_latency_limit_throughput(db, store, write, cli):
    write("perfdb.yaml", "prices: {A10: 0.9, A100: 3.6}")
    store(
        *served(200, 90, "A10", 1),
        *served(800, 700, "A10", 4),
        *served(201, 40, "A100", 1),
        *served(804, 60, "A100", 4),
    )
    assert db.matrix().metric == "ttft_p99"
    assert grid(db.matrix("ttft_p99<500ms")) == [{"A10": 200, "A100": 804}]
    cheapest = cli("matrix", "--metric", "cost", "ttft_p99<500ms", "-f", "json").rows
    assert [(row["hardware"], row["derived"]) for row in cheapest if row["best"]] == [("A100", True)]
    assert db.scaling(across="request_rate").sizes == [1, 4]


def test_scaling_efficiency_is_shown_and_an_impossible_one_is_never_best(db, store, cli):
    store(result(100), result(180, tp=2), result(11800, devices=8))
    for found in (db.matrix(columns="devices"), db.scaling(across="devices")):
        cells = [(row["efficiency"], row["impossible"], row["best"]) for row in found.records()]
        assert cells == [(1, False, False), (0.9, False, True), (14.75, True, False)]
        assert "118× as fast on 8 devices" in found.notes[0]
    assert "90%" in cli("matrix", "--across", "devices").out


def test_entries_of_a_ranking_share_a_row_only_with_those_of_their_size(db, store):
    entries = [("A10", "a", 8, 800), ("A10", "b", 32, 3000), ("L4", "c", 8, 900)]
    store(*(result(value, name, system=system, devices=count) for name, system, count, value in entries))
    assert grid(db.matrix()) == [{"A10": 800, "L4": 900}, {"A10": 3000, "L4": "not run"}]
    assert grid(db.matrix(metric="throughput_per_device")) == [{"A10": 100, "L4": 112.5}]


def test_an_entry_of_no_stated_size_is_not_taken_for_one_device(db, store):
    store(
        result(10, "A10", system="a", devices=1), result(9000, "TPU", system="pod"), crash(hardware="L4", mode="train")
    )
    assert [sum(cell.state != "not run" for cell in row.cells) for row in db.matrix().rows] == [1, 1, 1]
    assert [row["hardware"] for row in db.list("metric=throughput_per_device").records()] == ["A10"]


def test_one_unit_serves_every_row_and_ratios_give_way_before_a_table_is_split(db, store):
    cards = [f"Card {number}" for number in range(6)]
    store(
        *(
            result(value, card, name, "latency")
            for card in cards
            for name, value in (("x", 0.5), ("y", 20), ("z", 3000))
        )
    )
    assert "latency in ms" in text(db.matrix()) and "3,000 1.00×" in text(db.matrix())
    (line,) = [line for line in text(db.matrix(), width=80).splitlines() if line.startswith("z ")]
    assert line.count("3,000") == 6


def test_two_long_tables_of_the_same_models_share_their_cells(db, store):
    speeds = {("pp", "red"): 200, ("pp", "blue"): 100, ("tg", "red"): 10, ("tg", "blue"): 20}
    store(
        *(
            result(speed, benchmark=f"m{n}", backend=by, test=test)
            for n in range(16)
            for (test, by), speed in speeds.items()
        )
    )
    lines = [line.split() for line in text(db.matrix()).splitlines()]
    assert ["pp", "/", "tg"] in lines
    assert ["m3", "*200.0/10.00", "100.0/20.00*"] in lines
    assert len(lines) < 30


def test_devices_that_each_have_builds_of_their_own_go_across_with_them(db, store):
    store(*(result(10 + n, card, setup=f"build{n}") for n, card in enumerate(["A10", "A10", "L4", "L4"])))
    assert grid(db.matrix()) == [{"A10 build0": 10, "A10 build1": 11, "L4 build2": 12, "L4 build3": 13}]


def test_a_piped_grid_of_many_columns_is_split_and_loses_nothing(db, store):
    store(*(result(100 + n, f"accelerator-{n}", f"a-long-model-name-{m}") for n in range(12) for m in range(12)))
    piped = text(db.matrix())
    assert max(map(len, piped.splitlines())) <= 120
    assert all(piped.count(f"{100 + n}.0") == 12 for n in range(12))


def test_rough_lengths_of_prompts_are_kinds_of_work_in_the_order_of_their_sizes(db, store):
    store(*(result(1e6 / size, prompt_tokens=f"~{size}") for size in (98304, 512, 8192)))
    matrix = db.matrix(columns="prompt_tokens")
    assert [column.facts["prompt_tokens"] for column in matrix.columns] == ["~512", "~8192", "~98304"]
    assert not any(row["best"] for row in matrix.records())


def test_under_a_limit_prompts_sent_all_at_once_are_the_load(db, store):
    for_each = [(10, 100, 50), (80, 400, 200), (320, 500, 900)]
    store(
        *(result(speed, prompts=sent) for sent, speed, _ in for_each),
        *(result(wait, metric="ttft_p99", prompts=sent) for sent, _, wait in for_each),
    )
    assert grid(db.matrix("ttft_p99<500ms")) == [{"A10": 400}]
