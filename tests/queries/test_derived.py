"""Cost, work for a joule and speed for each device, in every command."""

import pytest

from perfdb.errors import UsageError


def run(hardware, speed, commit="v1", more=(), unit="tokens/s", **params):
    base = {"benchmark": "llm", "hardware": hardware, "params": params, "commit": commit}
    results = [("throughput", speed, unit), *more]
    return [base | {"metric": metric, "value": value, "unit": unit} for metric, value, unit in results]


@pytest.fixture
def store(db, write):
    write("perfdb.yaml", "prices: {L40S: 1.80, A100: 3.60}")
    return lambda *runs: db.ingest(*(write(f"{number}.jsonl", lines) for number, lines in enumerate(runs)))


def values(answer):
    return [row["value"] for row in answer.records()]


def test_cost_is_the_price_of_all_the_devices_for_a_million_tokens(each_engine, db, store, cli):
    store(run("L40S", 500), run("L40S", 500, tp=2), run("A100-SXM4-80GB", 4000, devices=16, nodes=2), run("T4", 9))
    found = db.list("metric=cost").records()
    assert [row["value"] for row in found] == pytest.approx([4, 1, 2])
    assert {(row["unit"], row["better"], row["derived"]) for row in found} == {("$/Mtokens", "lower", True)}
    assert "cost (derived)" in cli("list").out
    assert values(db.list("cost<1.5 metric=throughput")) == [500]


@pytest.mark.parametrize(
    ("name", "device", "is_priced"),
    [
        ("L40", "L40S", False),
        ("A10", "A100", False),
        ("H200", "GH200", False),
        ("RTX 4070", "RTX 4070 Ti", False),
        ("4090", "NVIDIA GeForce RTX 4090", True),
        ("rtx4090", "RTX 4090", True),
        ("nvidia-h100", "H100 SXM5 80GB", True),
    ],
)
def test_a_price_is_for_its_own_model_alone(db, store, write, name, device, is_priced):
    write("perfdb.yaml", f"prices: {{'{name}': €2/h}}")
    store(run(device, 100))
    assert [row["unit"] for row in db.list("metric=cost").records()] == ["€/Mtokens"] * is_priced


@pytest.mark.parametrize("text", ["{L40S: cheap}", "{L40S: -1}", "{L40S: 0}", "{L40S: $1, T4: €1}", "[1]", "{L40S: }"])
def test_a_wrong_price_is_refused_with_its_place(db, write, text):
    write("perfdb.yaml", f"prices: {text}")
    db.add("llm", "latency", 1)
    with pytest.raises(UsageError, match=r"perfdb\.yaml: prices"):
        db.list()


def test_without_prices_a_question_about_cost_says_what_is_needed(db, cli):
    db.add("llm", "throughput", 5, unit="tokens/s", hardware="L40S")
    assert "prices: {L40S" in cli("list", "metric=cost").out
    assert "prices: {L40S" in cli("list", "cost<1").err


def test_cost_is_compared_gated_and_followed_over_commits(db, store, write, cli):
    speeds = [(number, (1000 if number < 8 else 500) + repeat) for number in range(16) for repeat in (-1, 0, 1)]
    store(*(run("L40S", speed, f"v{number}") for number, speed in speeds))
    assert values(db.history("metric=cost"))[7:9] == pytest.approx([0.5, 1], rel=1e-4)
    (row,) = db.compare("v7..v8", where="metric=cost").records()
    assert (row["verdict"], row["head"]["runs"]) == ("worse", 3)
    assert db.changes("metric=cost").rows[0].after == pytest.approx(1, rel=1e-4)

    write("perfdb.yaml", "prices: {L40S: 3.60}\ncheck: {budgets: [{where: metric=cost, max: 1.5}]}")
    assert cli("changes", "metric=cost", "-f", "json").rows[0]["after"] == pytest.approx(2, rel=1e-4)
    assert "over the budget" in cli("check", "--commit", "v14..v15").out


def test_speed_for_each_device_is_shown_only_where_it_is_named(db, store, write, cli):
    store(*(run("T4", 800, commit, devices=8) for commit in ("v1", "v2")))
    assert values(db.list()) == [800]
    assert values(db.list("metric=throughput_per_device")) == [100]
    assert values(db.history("throughput_per_device")) == [100, 100]
    write("perfdb.yaml", "check: {budgets: [{where: metric=throughput_per_device, min: 150}]}")
    assert "under the budget" in cli("check", "--commit", "v1..v2").out


@pytest.mark.parametrize(
    ("more", "expected"),
    [
        ([("power", 250, "W")], [4]),
        ([("power[per_gpu]", 125, "W")], [4]),
        ([("energy", 50, "J"), ("latency", 200, "ms")], [4]),
        ([("energy", 50, "J"), ("latency", 200, "ms"), ("time", 9, "s")], []),
        ([("energy", 50, "J")], []),
    ],
)
def test_work_for_a_joule_needs_the_power_or_the_time_that_the_energy_took(db, store, more, expected):
    store(run("T4", 1000, more=more, unit="images/s", devices=2))
    assert values(db.list("metric=samples_per_joule")) == pytest.approx(expected)


def test_a_cost_that_the_log_states_stands_alone(db, store):
    store(run("L40S", 500, more=[("cost", 7, "")]))
    assert values(db.list("metric=cost")) == [7]


def test_samples_that_are_runs_count_for_cost_too(db, store):
    store([run("L40S", 500)[0] | {"samples": [250, 500, 1000], "independent": True}])
    (row,) = db.list("metric=cost").records()
    assert (row["value"], row["runs"]) == (pytest.approx(1), 3)
