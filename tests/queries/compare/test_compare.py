import math

import pytest
from comparing import WOBBLE, runs, steady, store, verdicts

from perfdb.errors import UsageError


def only(comparison):
    (row,) = comparison.rows
    return row


def test_doubled_throughput_is_better_and_halved_is_worse(db, write):
    rate = {"metric": "throughput", "unit": "tokens/s"}
    store(db, write, steady("v1", 1000, **rate), steady("v2", 2000, **rate), steady("v3", 500, **rate))
    assert [verdicts(db.compare(span)) for span in ("v1..v2", "v1..v3")] == [
        {"encoder": "better"},
        {"encoder": "worse"},
    ]


def test_one_time_in_two_units_is_no_change(db, write):
    store(db, write, steady("v1", 0.005, unit="seconds"), steady("v2", 5, unit="ms"))
    assert (only(db.compare("v1..v2")).verdict, only(db.compare("v1..v2")).change) == ("same", pytest.approx(0))


def test_unlike_units_are_never_compared(db, write):
    store(db, write, *(steady(c, 90, metric="throughput", unit=u) for c, u in (("v1", "words/s"), ("v2", "tokens/s"))))
    found = db.compare("v1..v2")
    assert [row.verdict for row in found.rows] == ["missing", "added"]
    assert "unit differs (words/s → tokens/s)" in found.notes[0]


@pytest.mark.parametrize("times", [1, 6])
def test_neither_an_unchanged_negative_nor_a_time_of_zero_is_an_improvement(db, write, times):
    negative = {"benchmark": "negative", "metric": "loss", "unit": ""}
    store(db, write, *(runs(commit, *[-2.0] * times, **negative) for commit in ("v1", "v2")))
    store(db, write, steady("v1", 10, times), runs("v2", *[0] * times))
    assert verdicts(db.compare("v1..v2")) == {"encoder": "changed?", "negative": "same" if times > 1 else "unsure"}
    assert db.check("v1..v2").exit_code == 3


def test_a_result_that_turns_nan_has_failed(db, write):
    store(db, write, steady("v1", 10), runs("v2", 10, "NaN"), steady("v3", 10))
    assert (verdicts(db.compare("v1..v2")), db.check("v1..v2").exit_code) == ({"encoder": "failed"}, 1)
    assert only(db.compare("v2..v3")).verdict != "failed"


@pytest.mark.parametrize("format", ["table", "json", "csv", "markdown", "junit"])
def test_zero_infinity_and_nan_survive_every_output(db, write, cli, format):
    pairs = {"from_zero": (0, 3), "to_infinity": (3, "Infinity"), "both_nan": ("NaN", "NaN"), "zeros": (0, 0)}
    for name, (old, new) in pairs.items():
        store(db, write, runs("v1", old, old, benchmark=name), runs("v2", new, new, benchmark=name))
    outcome = cli("check", "--commit", "v1..v2", "--all", "--format", format)
    assert (outcome.code, "zeros" in outcome.out, "NaN" in outcome.out) == (1, True, True)
    if format == "json":
        assert {row["benchmark"]: row["change"] for row in outcome.rows}["from_zero"] == "Infinity"


def test_a_renamed_and_slower_benchmark_is_named_and_fails_the_gate(db, write):
    store(db, write, steady("v1", 10), steady("v2", 30, benchmark="encoder_v2"))
    gate = db.check("v1..v2")
    assert (gate.exit_code, verdicts(gate.comparison)) == (1, {"encoder": "missing", "encoder_v2": "added"})
    (note,) = gate.comparison.notes
    assert note.startswith("encoder may have been renamed encoder_v2. If so, its latency changed by +200.0%.")


def test_a_crash_is_one_finding_and_its_figures_stay_out(db, write):
    base = steady("v1", 10)
    store(db, write, base, [row | {"metric": "memory_rss", "unit": "MB"} for row in base])
    store(db, write, runs("v2", 1, status="failed", failure="out of memory"))
    rows = db.compare("v1..v2").rows
    assert [(row.verdict, row.head, row.notes) for row in rows] == [("failed", None, ["out of memory"])] * 2
    assert [row.follows for row in rows] == [None, "latency"]


def test_failed_and_excluded_runs_do_not_sway_the_others(db, write):
    aside = runs("v2", 90, status="failed", failure="killed") + runs("v2", 70, excluded="throttled")
    store(db, write, steady("v1", 10), steady("v2", 10), aside)
    row = only(db.compare("v1..v2"))
    assert (row.verdict, row.head.runs, row.notes) == ("same", 6, ["1 other run at the head failed: killed"])


@pytest.mark.parametrize(("independent", "expected"), [(True, ("worse", 8)), (False, ("worse?", 1))])
def test_samples_count_as_runs_only_if_they_are_independent(db, write, independent, expected):
    for commit, level in (("v1", 10), ("v2", 13)):
        store(db, write, runs(commit, level, samples=[level * w for w in WOBBLE], independent=independent))
    found = db.compare("v1..v2")
    assert (verdicts(found)["encoder"], only(found).head.runs) == expected


def test_history_before_the_base_confirms_one_run_and_later_history_does_not(db, write):
    store(db, write, *(runs(f"v{n}", 10 * wobble) for n, wobble in enumerate(WOBBLE, 1)), runs("v9", 12))
    assert (verdicts(db.compare("v8..v9")), only(db.compare("v9")).earlier_runs) == ({"encoder": "worse"}, 7)
    assert verdicts(db.compare("v1..v9")) == {"encoder": "worse?"}


def test_a_verdict_that_reruns_settled_holds_in_later_comparisons(db, write):
    store(db, write, runs("v1", 10), runs("v2", 12), runs("v1", 10, benchmark="b"), runs("v2", 12, benchmark="b"))
    assert {row.reruns for row in db.compare("v1..v2").rows} == {(5, 5)}
    for name, level in (("encoder", 12), ("b", 10)):
        again = {"benchmark": name, "env": {"rerun": "true"}}
        store(db, write, steady("v1", 10, 5, **again), steady("v2", level, 5, **again))
    found = db.compare("v1..v2")
    assert (verdicts(found), {row.reruns for row in found.rows}) == ({"encoder": "worse", "b": "unsure"}, {(0, 0)})


def test_latency_and_throughput_of_one_run_are_one_finding(db, write, cli):
    for commit, level in (("v1", 10), ("v2", 12)):
        for name in "abc":
            timed = steady(commit, level, benchmark=name)
            rates = [row | {"metric": "throughput", "unit": "samples/s", "value": 1000 / row["value"]} for row in timed]
            store(db, write, timed, rates)
    assert {(row.series.metric, row.follows) for row in db.compare("v1..v2").rows} == {
        *(("throughput", None), ("latency", "throughput"))
    }
    assert cli("compare", "--commit", "v1..v2").out.count("✗ worse") == 3
    assert cli("compare", "--commit", "v1..v2", "--all").out.count("✗ worse") == 6


def test_most_series_moving_together_is_said_once(db, write):
    store(db, write, *(steady(c, level, benchmark=f"m{n}") for n in range(9) for c, level in (("v1", 10), ("v2", 12))))
    (note,) = db.compare("v1..v2").notes
    assert note.startswith("9 of 9 timings are slower together, typically by 20%.")


def test_the_mean_is_over_matched_pairs_only(db, write):
    store(db, write, runs("v1", 1), runs("v2", 2), runs("v1", 5, benchmark="b"), runs("v2", 40, benchmark="b"))
    store(db, write, runs("v1", 9000, benchmark="dropped"))
    (mean,) = db.compare("v1..v2").means
    assert (mean.change, mean.matched, mean.total) == (pytest.approx(3), 2, 3)


def test_env_differences_are_named_but_not_what_differs_in_every_run(db, write, cli):
    for commit, cuda in (("v1", "12.1"), ("v2", "12.4")):
        env = {"cuda": cuda, "python": "3.12", "seed": cuda, "command": cuda, "log_dir": cuda}
        store(db, write, runs(commit, 10, env=env), runs(commit, 10, benchmark="b", env={"python": "3.9"}))
    assert "The environment differs: cuda 12.1 → 12.4\n" in cli("compare", "--commit", "v1..v2").out


def test_a_speed_up_that_came_with_another_batch_size_is_named_and_not_judged(db, write):
    store(db, write, steady("v1", 40, params={"batch_size": 4}), steady("v2", 10, params={"batch_size": 32}))
    found = db.compare("v1..v2")
    assert [row.verdict for row in found.rows] == ["missing", "added"]
    assert "batch_size differs (4 → 32)" in found.notes[0]
    assert only(db.compare("v1..v2", best="batch_size")).change == pytest.approx(-0.75)


def test_unknown_hardware_is_said(db, write):
    store(db, write, runs("v1", 10, hardware=None), runs("v2", 10, hardware=None))
    assert "unknown hardware" in db.compare("v1..v2").notes[0]


def test_the_filter_picks_series_and_verdicts(db, write):
    store(db, write, steady("v1", 10), steady("v2", 12), *(steady(c, 3, benchmark="b") for c in ("v1", "v2")))
    assert verdicts(db.compare("v1..v2", where="is:worse")) == {"encoder": "worse"}
    assert "No series matches nothing" in db.compare("v1..v2", where="nothing").notes[0]


def test_devices_are_compared_at_their_latest_results_by_any_unique_part(each_engine, db, write):
    store(db, write, steady("v1", 99, hardware="A10"), steady("v2", 20, hardware="A10"))
    store(db, write, steady("v1", 10, hardware="NVIDIA A100-SXM4-80GB"), steady("v1", 9, hardware="A100 PCIe 40GB"))
    found = db.compare(hardware="a10..a100-80")
    assert (found.head, only(found).change, only(found).reruns) == ("A100 SXM4 80GB", pytest.approx(-0.5), (0, 0))
    assert "(v2 → v1)" in found.notes[0]
    assert only(db.compare("v1", hardware="a10..pcie")).change == pytest.approx(9 / 99 - 1)
    with pytest.raises(UsageError, match="A100 PCIe 40GB, A100 SXM4 80GB"):
        db.compare(hardware="a10..a100")


def test_best_takes_each_sides_own_best_batch_size(db, write):
    for device, rates in (("T4", {8: 300, 16: 280}), ("L4", {32: 700, 64: 900})):
        for batch, rate in rates.items():
            facts = {"metric": "throughput", "unit": "samples/s", "hardware": device, "params": {"batch_size": batch}}
            store(db, write, runs(None, rate, **facts))
    assert (
        "batch_size differs (8/16 → 32/64). To compare anyway, add --best batch_size"
        in db.compare(hardware="t4..l4").notes[0]
    )
    row = only(db.compare(hardware="t4..l4", best="batch"))
    assert (row.change, row.base_series.params, row.series.params) == (2, {"batch_size": 8}, {"batch_size": 64})


@pytest.mark.parametrize(
    ("by", "old", "new"),
    [
        ("precision=float32..int8", {"params": {"precision": "fp32"}}, {"params": {"precision": "int8"}}),
        ("backend=torch..onnx", {"backend": "torch"}, {"backend": "onnxruntime", "params": {"provider": "cpu"}}),
        ("torch=2.1..2.10", {"env": {"torch": "2.1.2+cu121"}}, {"env": {"torch": "2.10.0"}}),
        ("date=2025-03-01..2025-03-02", {"time": "2025-03-01T08:00:00Z"}, {"time": "2025-03-02T08:00:00Z"}),
    ],
)
def test_any_key_is_an_axis(db, write, by, old, new):
    store(db, write, steady("v1", 10, **old), steady("v1", 4, **new))
    found = db.compare(by=by)
    assert (verdicts(found), only(found).change, found.differences) == ({"encoder": "better"}, pytest.approx(-0.6), [])


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ([], "Say what to compare"),
        (["v1..v2"], "--commit v1..v2"),
        (["--by", "precision"], "--by takes a key and two values"),
        (["--by", "hardwre=a..b"], "Did you mean hardware?"),
        (["--hardware", "l4..h100"], "There are: L4"),
        (["--commit", "v1..v2", "--best", "size"], "No series has the param size"),
        (["--commit", "v1..v2", "--tolerance", "3"], "a percentage such as 5%"),
        (["--commit", "v1..v2..v3"], "takes two commits"),
        ([".", ".", "--confirm"], "needs --commit"),
    ],
)
def test_a_call_that_cannot_work_says_what_to_do(db, write, cli, words, said):
    store(db, write, runs("v1", 10), runs("v2", 10))
    outcome = cli("compare", *words)
    assert (outcome.code, said in outcome.err) == (2, True)


@pytest.mark.parametrize(("other", "said"), [({"hardware": "T4"}, "L4 → T4"), ({"benchmark": "b"}, "encoder → b")])
def test_two_paths_that_differ_in_hardware_or_name_alone_are_compared_with_a_note(db, write, other, said):
    found = db.compare(paths=(write("a.jsonl", steady(None, 10)), write("b.jsonl", steady(None, 15, **other))))
    assert (only(found).verdict, said in found.notes[0]) == ("worse", True)


def test_two_folders_do_not_pair_unrelated_benchmarks(db, write):
    write("old/all.jsonl", steady(None, 10) + steady(None, 3, benchmark="gone"))
    write("new/all.jsonl", steady(None, 10) + steady(None, 9, benchmark="fresh"))
    assert verdicts(db.compare(paths=("old", "new"))) == {"gone": "missing", "fresh": "added", "encoder": "same"}
    assert not any(math.isnan(row.change or 0) for row in db.compare(paths=("old", "old")).rows)


def test_an_earlier_value_never_stands_in_for_a_device_whose_latest_run_failed(db, write):
    crash = runs("v2", 1, hardware="T4", status="failed", failure="killed")
    store(db, write, steady("v1", 10), steady("v1", 20, hardware="T4"), crash)
    assert verdicts(db.compare(hardware="L4..T4")) == {"encoder": "failed"}
    store(db, write, steady("v3", 20, hardware="T4"))
    (row,) = db.compare(hardware="L4..T4").rows
    assert (row.verdict, row.notes) == ("worse", [])


@pytest.mark.parametrize("others", [0, 9])
def test_a_device_last_measured_long_ago_is_compared_at_its_own_latest(db, write, others):
    old = (runs(f"v{n}", 20 + n, hardware="T4") for n in (1, 2, 3))
    crowd = (runs("v1", 1, hardware="A10", benchmark=f"other{n}") for n in range(others))
    store(db, write, *old, *crowd, *(runs(f"v{n}", n) for n in range(1, 31)))
    (row,) = db.compare(hardware="T4..L4").rows
    assert (row.base.values, row.head.values) == ([0.023], [0.030])


def test_a_param_left_out_at_its_default_is_a_side(db, write):
    store(db, write, steady("v1", 10), steady("v1", 30, params={"mode": "train"}), steady("v1", 5, benchmark="other"))
    found = db.compare(by="mode=infer..train")
    assert verdicts(found) == {"encoder": "worse"}
    assert "A series that states no mode is taken as infer." in found.notes


def test_a_setting_that_each_backend_means_differently_is_a_difference_only_within_one(db, write):
    settings = [("v1", "torch", "8", "a"), ("v2", "torch", "4", "a"), ("v2", "onnxruntime", "1", "b")]
    store(db, write, *(steady(c, 10, backend=b, env={"inter_op_threads": n, "host": h}) for c, b, n, h in settings))
    assert [one.key for one in db.compare(by="backend=torch..onnx").differences] == ["host"]
    assert [one.key for one in db.compare("v1..v2").differences] == ["inter_op_threads"]


def test_a_path_that_holds_several_commits_says_that_they_are_mixed(db, write):
    old, new = write("old.jsonl", steady("v1", 10) + steady("v2", 20)), write("new.jsonl", steady("v3", 20))
    (note,) = db.compare(paths=(old, new)).notes
    assert "old.jsonl holds runs of 2 commits" in note


def test_a_value_printed_without_its_zeros_does_not_make_a_doubling_one_digit(db):
    for commit, values in (("v1", "1 1.01 1.02 1.01 0.99"), ("v2", "2 2.01 2.02 1.99 2.01")):
        db.add("encoder", "latency", values, unit="s", commit=commit)
    assert verdicts(db.compare("v1..v2")) == {"encoder": "worse"}


def test_an_old_run_that_kept_to_a_limit_does_not_stand_in_for_a_new_one_that_breaks_it(db, write):
    def measured(commit, hardware, size, rate, tail):
        work = {"hardware": hardware, "params": {"batch_size": size}}
        (first,) = runs(commit, rate, metric="throughput", unit="samples/s", **work)
        return [first, first | {"metric": "latency_p99", "unit": "ms", "value": tail}]

    small, large = measured("v2", "A10", 1, 100, 5), measured("v2", "A10", 8, 400, 11)
    store(db, write, measured("v1", "A10", 8, 400, 9), small, large, measured("v2", "A100", 8, 900, 8))
    row = only(db.compare(hardware="A10..A100", best="batch_size", where="metric=throughput latency_p99<10ms"))
    assert (row.base.value, row.head.value) == (100, 900)


def test_a_negative_time_is_no_gain(db, write):
    store(db, write, steady("v1", 10), steady("v2", -10))
    assert verdicts(db.compare("v1..v2")) == {"encoder": "changed?"}


def test_a_base_with_one_nan_shows_the_value_that_was_judged(db, write):
    store(db, write, steady("v1", 10), runs("v1", "NaN"), steady("v2", 20))
    row = only(db.compare("v1..v2"))
    assert (row.verdict, row.base.value) == ("worse", pytest.approx(0.01, rel=0.01))
    assert row.notes == ["Runs of the base that gave no finite number are left out."]
