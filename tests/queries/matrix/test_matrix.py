"""`matrix`, and scaling."""

import pytest

from perfdb.errors import UsageError
from perfdb.report.layouts.choose.matrix import matrix_sheet
from perfdb.report.renderers.text import render_text


def run(hardware, batch, speed, p99=None, benchmark="net", commit="v2", unit="samples/s", **more):
    base = {"benchmark": benchmark, "hardware": hardware, "params": {"batch_size": batch}, "commit": commit, **more}
    lines = [base | {"metric": "throughput", "unit": unit, "value": speed}]
    return lines + [base | {"metric": "latency_p99", "unit": "ms", "value": p99}] * (p99 is not None)


def crash(hardware, batch):
    base = {"benchmark": "net", "hardware": hardware, "params": {"batch_size": batch}, "commit": "v2"}
    return [base | {"metric": None, "status": "failed", "failure": "CUDA out of memory"}]


@pytest.fixture
def store(db, write):
    return lambda *runs: db.ingest(*(write(f"{number}.jsonl", lines) for number, lines in enumerate(runs)))


@pytest.fixture
def sweep(store):
    store(
        run("A10", 1, 100, 4),
        run("A10", 4, 225, 9),
        run("A10", 16, 300, 30),
        crash("A10", 64),
        run("A100", 1, 150, 3),
        run("A100", 16, 900, 8),
        run("A100", 64, 1200, 25),
        run("T4", 1, 50, 12, commit="v1"),
    )


def cells(answer, *fields):
    return {(row["hardware"], row["params"].get("batch_size")): tuple(map(row.get, fields)) for row in answer.records()}


def test_cells_have_ratios_a_best_and_gaps_that_differ(each_engine, db, sweep):
    found = cells(db.matrix(baseline="a10"), "state", "ratio", "best")
    assert found["A100", 16] == ("measured", 3, True)
    assert found["A10", 16] == ("measured", 1, False)
    assert found["T4", 1] == ("older", 0.5, False)
    assert found["A10", 64] == ("failed", None, False)
    assert found["T4", 16] == ("not run", None, False)


def test_the_mean_ratio_is_over_matched_rows_only(db, sweep):
    device = db.matrix(baseline="a10").facts()["devices"][1]
    assert device == {"hardware": "A100", "matched": 2, "ratio": pytest.approx(4.5**0.5)}


def test_the_best_latency_is_the_least(db, sweep):
    assert cells(db.matrix("batch=1", metric="latency_p99"), "best")["A100", 1] == (True,)


def test_best_takes_each_device_at_its_own_size_within_the_constraints(db, sweep, cli):
    assert cells(db.matrix("-hw:t4", best="batch"), "value") == {("A10", 16): (300,), ("A100", 64): (1200,)}
    found = cells(db.matrix("latency_p99<10ms", best="batch_size"), "state", "value")
    assert found == {("A10", 4): ("measured", 225), ("A100", 16): ("measured", 900), ("T4", 1): ("ruled out", None)}
    assert "b16 900.0 4.00×*" in cli("matrix", "--best", "batch_size", "latency_p99<10ms").out


def test_an_old_run_that_met_a_constraint_does_not_stand_in_for_the_latest(db, store):
    store(run("A10", 1, 100, 4, commit="v1"), run("A10", 1, 90, 40))
    assert cells(db.matrix("latency_p99<10ms"), "state") == {("A10", 1): ("ruled out",)}
    assert cells(db.matrix("latency_p99<10ms", commit="v1"), "value") == {("A10", 1): (100,)}


def test_a_constraint_on_a_metric_that_a_device_never_measured_is_not_called_broken(db, store, cli):
    store(run("A10", 1, 100, 4), run("A100", 1, 300, 40), run("T4", 1, 50))
    found = cells(db.matrix("latency_p99<10ms"), "state")
    assert found == {("A10", 1): ("measured",), ("A100", 1): ("ruled out",), ("T4", 1): ("not measured",)}
    assert "? not measured" in cli("matrix", "latency_p99<10ms").out


def test_a_device_last_measured_long_ago_is_still_shown(db, store):
    store(run("T4", 1, 7, commit="v1"), *(run("A10", 1, number, commit=f"v{number}") for number in range(1, 15)))
    assert cells(db.matrix(), "state", "value") == {("T4", 1): ("older", 7), ("A10", 1): ("measured", 14)}


def test_unlike_units_never_share_a_row(db, store):
    store(run("A10", 1, 100), run("A100", 1, 9000, unit="tokens/s"))
    found = db.matrix(best="batch_size")
    assert [row.unit for row in found.rows] == ["samples/s", "tokens/s"]
    assert not any(row["ratio"] or row["best"] for row in found.records())


def test_backends_share_a_row_unless_one_device_has_two(db, store):
    store(
        run("A10", 1, 100, backend="torch"),
        run("BM1684X", 1, 50, backend="bmruntime"),
        run("A10", 2, 150, backend="torch"),
        run("A10", 2, 400, backend="tensorrt"),
    )
    assert [row.facts.get("backend") for row in db.matrix().rows] == [None, "tensorrt", "torch"]
    (row,) = db.matrix("batch=2", best="backend").rows
    assert (row.cells[0].value, row.cells[0].chosen) == (400, {"backend": "tensorrt"})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"baseline": "a"}, "could be the hardware A10, A100"),
        ({"baseline": "h100"}, "No result here has the hardware"),
        ({"metric": "thruput"}, "Did you mean throughput"),
        ({"best": "batch_sise"}, "Did you mean batch_size"),
        ({"columns": "hots"}, "No result has the key hots"),
        ({"rows": "hw", "columns": "hardware"}, "only one of"),
        ({"commit": "v9"}, "No results for commit v9"),
    ],
)
def test_a_wrong_option_says_what_would_do(db, sweep, options, message):
    with pytest.raises(UsageError, match=message):
        db.matrix(**options)


def test_many_devices_go_down_the_side(db, store):
    store([run(f"Chip {number}", 1, 10 + number, benchmark=name)[0] for number in range(40) for name in "xyz"])
    lines = render_text(matrix_sheet(db.matrix()), width=80).splitlines()
    assert [line.split()[1] for line in lines if line.startswith("Chip")][:3] == ["0", "39", "38"]
    assert len(lines) < 50 and max(map(len, lines)) <= 80


def test_a_matrix_too_large_either_way_gets_a_table_for_each_benchmark(db, store):
    store([run(f"Chip {chip}", 1, 10, benchmark=f"net{net}")[0] for net in range(12) for chip in (net, net + 1)])
    lines = render_text(matrix_sheet(db.matrix()), width=80).splitlines()
    assert sum(line.startswith("net") for line in lines) == 12
    assert sum(line.count("Chip") for line in lines if line.startswith("benchmark")) == 24


def test_scaling_gives_the_gain_per_doubling_and_the_first_size_out_of_memory(db, sweep, cli):
    found = db.scaling("latency_p99<10ms")
    small, large = found.curves
    assert found.sizes == [1, 4, 16, 64]
    assert (small.rungs[1].gain, small.rungs[1].latency) == pytest.approx((0.5, 0.009))
    assert (small.best, small.out_of_memory, large.best, large.out_of_memory) == (4, 64, 16, None)
    assert "! out of memory" in cli("matrix", "--across", "batch_size").out


@pytest.mark.parametrize("format", ["table", "json", "csv", "markdown"])
@pytest.mark.parametrize("words", [["matrix"], ["matrix", "--across", "batch"], ["changes"], ["matrix", "nothing"]])
def test_odd_values_survive_every_output(store, cli, words, format):
    values = [0, -3, "NaN", "Infinity", 1e308, 1e-308]
    store(*(run(name, 2**size, value, value) for name in ("A10", None) for size, value in enumerate(values)))
    assert cli(*words, "--format", format).code == 0


def test_entries_of_a_ranking_line_up_at_each_devices_best_system_with_no_flag(db, store):
    entries = [("A10", "a/1", "int8", "x", 90), ("A10", "b/2", "fp16", "y", 100), ("A100", "c/3", "fp8", "z", 400)]
    store(
        *(
            run(device, 1, speed, benchmark=name, backend=backend, params={"system": system * 5, "precision": form})
            for device, system, form, backend, speed in entries
            for name in ("net", "net-large")
        )
    )
    found = db.matrix("net")
    assert [(cell.value, cell.ratio) for row in found.rows for cell in row.cells] == [(100, 1), (400, 4)]
    assert "z fp8 c/3c/3c/3c/3c/3" in render_text(matrix_sheet(found), width=80)
    assert len(db.matrix("net", best="system").rows) == 3
