import pytest
from comparing import WOBBLE, runs, store

from perfdb.queries.series.figures import incidental, main_figures
from perfdb.records import Series
from perfdb.terms.metrics import direction

UNITS = {"throughput": "samples/s", "latency": "s", "time": "s", "ttft": "s", "memory": "B", "accuracy": "%"}
USUAL = {"throughput": 100, "latency": 10, "val_loss": 2, "load_time": 5, "memory_peak": 1000, "accuracy": 76.13}


def unit_of(metric):
    return next((unit for word, unit in UNITS.items() if word in metric), "")


def of_one_run(metrics, **params):
    return [Series("net", "", params, None, name, unit_of(name), direction(name)) for name in metrics.split()]


def job(commit, times=6, benchmark="net", **factors):
    """Runs that print every metric. Speeds and the loss wobble, and the rest repeats exactly."""
    rows = []
    for wobble in WOBBLE[:times]:
        (run,) = runs(commit, 0, benchmark=benchmark)
        for metric, usual in USUAL.items():
            value = usual * factors.get(metric, 1) * (1 if metric in ("memory_peak", "accuracy") else wobble)
            rows.append(run | {"metric": metric, "unit": unit_of(metric), "value": value})
    return rows


@pytest.mark.parametrize(
    ("metrics", "main", "in_passing"),
    [
        ("val_loss latency throughput memory_peak accuracy time", "throughput", "val_loss time"),
        ("latency_p99 latency_max latency load_time latency[first]", "latency", "latency_max load_time latency[first]"),
        ("throughput[total] throughput ttft_p99 requests", "throughput", "requests"),
        ("cpu_time wall_time wall_time_min", "wall_time", "wall_time_min"),
        ("throughput val_loss val_perplexity perplexity", "throughput", "val_loss val_perplexity"),
        ("loss accuracy load_time", "accuracy", ""),
        ("loss", "loss", ""),
        ("latency[profiled]", "latency[profiled]", "latency[profiled]"),
    ],
)
def test_the_main_figure_and_the_incidental_metrics(metrics, main, in_passing):
    series = of_one_run(metrics)
    assert {one.metric for one in main_figures(series)} == {main}
    assert {one.metric for one in incidental(series)} == set(in_passing.split())


def test_the_loss_of_an_evaluation_counts():
    assert not incidental(of_one_run("throughput loss", mode="infer"))


def test_an_incidental_metric_comes_last_and_passes_the_gate_with_a_note(db, write, cli):
    store(db, write, job("v1"), job("v2", val_loss=1.68, load_time=2))
    rows = cli("compare", "--commit", "v1..v2", "--format", "json").rows
    assert (rows[0]["metric"], rows[0]["main"], len(rows)) == ("throughput", True, 6)
    assert {(row["metric"], row["verdict"]) for row in rows[-2:]} == {("val_loss", "worse"), ("load_time", "worse")}
    outcome = cli("check", "--commit", "v1..v2")
    assert (outcome.code, "✗" in outcome.out) == (0, False)
    assert "not gated: val_loss, load_time" in outcome.out


def test_a_metric_that_is_named_is_gated(db, write, cli):
    store(db, write, job("v1"), job("v2", val_loss=1.68))
    for where in ("metric=val_loss", "metric:loss,throughput"):
        assert db.check("v1..v2", where=where).exit_code == 1
    write("perfdb.yaml", "check:\n  tolerances:\n    - {where: 'metric=val_loss', within: 10%}\n")
    assert cli("check", "--commit", "v1..v2").code == 1


@pytest.mark.parametrize(
    "fault", [{"accuracy": 0.99}, {"memory_peak": 1.2}, {"latency": 1.2}, {"val_loss": float("nan")}]
)
def test_what_matters_beside_a_steady_main_figure_still_stops_the_gate(db, write, cli, fault):
    store(db, write, job("v1"), job("v2", **fault))
    outcome = cli("check", "--commit", "v1..v2")
    assert (outcome.code, next(iter(fault)) in outcome.out) == (1, True)


def test_a_loss_of_throughput_leads_a_larger_change_in_memory(db, write, cli):
    for n in range(10):
        slower = {"throughput": 0.87, "latency": 1.15, "memory_peak": 1.5, "val_loss": 3} if n >= 5 else {}
        store(db, write, job(f"v{n}", 3, **slower), job(f"v{n}", 3, "other", memory_peak=2 if n >= 5 else 1))
    order = [("net", "throughput"), ("net", "latency"), ("net", "memory_peak"), ("other", "memory_peak")]
    for rows in (db.changes().rows, db.compare("v4..v5").rows):
        assert [(row.series.benchmark, row.series.metric) for row in rows[:4]] == order
    shown = cli("changes").out
    assert ("4 worse · 1 incidental" in shown, "throughput +1" in shown, shown.count("val_loss")) == (True, True, 1)
