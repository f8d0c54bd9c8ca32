"""docs/jobs.md: its commands are run as written, and must do what the page says."""

import json
import os
import re
import shutil
import sys
from pathlib import Path

import pytest
from logs import row
from manual import ROOT, blocks, command_words

PASSAGES = re.split(r"^## \d+\. ", (ROOT / "docs/jobs.md").read_text(), flags=re.MULTILINE)[1:]
WOBBLE = (1, 1.003, 0.997, 1.001, 0.999)


@pytest.fixture
def job(cli):
    """job(3) yields each command's outcome, having checked its exit code."""

    def job(number):
        for line in "".join(blocks(PASSAGES[number - 1], "sh")).splitlines():
            outcome, code = cli(*command_words(line)), re.search(r"# exits (\d)", line)
            assert outcome.code == (int(code[1]) if code else 0), (line, outcome)
            yield outcome.out

    return job


@pytest.fixture
def samples(folder):
    shutil.copytree(ROOT / "sample_runs", folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".perfdb"))


@pytest.fixture
def nightly(samples, db):
    db.ingest("logs")


@pytest.fixture
def bench(git, write, monkeypatch):
    """bench(rate) stages a bench.py that reports that throughput."""
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")

    def bench(rate):
        write("bench.py", f"print('throughput: {rate:.2f} tokens/sec')\n")
        git("add", "bench.py")

    return bench


def repeats(value, **fields):
    return [row(value * wobble, **fields) for wobble in WOBBLE]


def line_with(text, *words):
    (line,) = (line for line in text.splitlines() if all(word in line for word in words))
    return line


def test_there_are_ten_jobs():
    assert len(PASSAGES) == 10


def test_a_folder_of_logs_is_loaded_once_with_its_crashes_named(job, samples, write):
    write("logs/notes.txt", "Swap the fan of the second node.\n")
    first, again, failed = job(1)
    assert "Stored 360 runs" in first
    assert "transformer_xl_eval.log:23: transformer_xl_eval: out of memory" in first
    assert "notes.txt" in first
    assert "Nothing new to store" in again
    assert "V100" in failed
    assert "A100" not in failed


def test_triage_ranks_the_regression_first_with_its_commits(job, nightly):
    changes, history = job(2)
    assert changes.index("worse in 4c09e7f..7a3f1d4") < changes.index("out of memory")
    assert "better" not in changes
    assert "worse" in line_with(history, "7a3f1d4", "Compute attention")


def test_the_gate_fails_on_a_regression_and_a_vanished_result_until_they_are_accepted(job, git, write, db):
    def suite(latency):
        return [
            *repeats(latency, benchmark="tagger"),
            *repeats(900, benchmark="tagger", metric="throughput", unit="samples/s"),
            *[row(2**30, benchmark="tagger", metric="memory_peak", unit="B")] * 5,
            *[row(91.5, benchmark="tagger", metric="accuracy", unit="%")] * 5,
        ]

    git.commit("Start")
    db.ingest(write("old/results.jsonl", [*suite(4), *repeats(7, benchmark="retired")]), commit="HEAD")
    git("switch", "--quiet", "--create", "vocabulary")
    git.commit("Grow the vocabulary")
    write("logs/results.jsonl", suite(5))
    _, report, _, passed = job(3)
    assert "+25.0%" in line_with(report, "| tagger", "worse")
    assert "missing" in line_with(report, "| retired")
    assert "Accepted: Larger vocabulary" in passed


def test_an_uncommitted_edit_is_judged_and_stays_out_of_the_history(job, bench, git):
    bench(800), git.commit("Start"), bench(1000)
    comparison, history = job(4)
    assert "+25.0%" in line_with(comparison, "better", "throughput")
    assert "800.0 tokens/s" in history
    assert "1,000" not in history


def test_bisect_names_one_of_forty_commits_and_leaves_the_checkout_alone(job, bench, git):
    bench(1000), git.commit("Start"), git("tag", "v1.0")
    for number in range(1, 41):
        if number == 27:
            bench(920)
        tip = git.commit(f"Change {number}")
    (answer,) = job(5)
    assert f"Found {git('rev-parse', '--short=7', 'main~13')}: Change 27" in answer
    assert "-8.0%" in answer
    assert (git("rev-parse", "HEAD"), git("status", "--porcelain")) == (tip, "")


def test_hardware_is_ranked_within_a_latency_limit(job, nightly):
    matrix, scaling = job(6)
    assert "b16 71,713 1.82×*" in line_with(matrix, "71,713")  # At b64 it is twice as fast, but over the limit.
    assert "best" in line_with(scaling, "71,713")
    assert "out of memory" in scaling


def test_an_upgrade_is_judged_with_what_else_differs(job, git, write):
    git.commit("Start")
    write("upgrade/before.jsonl", repeats(10, env={"torch": "2.5.1", "cuda": "12.1"}))
    write("upgrade/after.jsonl", repeats(8, env={"torch": "2.6.0", "cuda": "12.4"}))
    _, comparison = job(7)
    assert "-20.0%" in line_with(comparison, "✓ better")
    assert "cuda 12.1 → 12.4" in comparison


def test_shards_merge_alike_in_any_order_and_only_once(job, write, cli):
    for shard in (1, 2):
        write(f"shard-{shard}/results.jsonl", repeats(shard, commit="v1"))
    steps = job(8)
    for _ in range(3):
        next(steps)
    once = sorted(cli("export").out.splitlines())
    next(steps)
    cli("merge", "shard-2.db", "shard-1.db", "--db", "other.db")
    assert len(once) == 10
    assert sorted(cli("export").out.splitlines()) == sorted(cli("export", "--db", "other.db").out.splitlines()) == once


def test_mending_survives_a_new_ingest_and_can_be_taken_back(job, nightly, db, folder):
    def state():
        rows = list(db.export("benchmark:gpt2"))
        names = {(one["benchmark"], one["hardware"]) for one in rows}
        return names, len({one["run"] for one in rows}), len(list(db.export("is:excluded"))) > 0

    shutil.copytree(folder / "logs/9d64e2b/POD16", folder / "logs/abc1234/POD16")
    steps = job(9)
    for _ in range(4):
        next(steps)
    assert state() == ({("gpt2-small", "Bow-POD16")}, 21, True)
    list(steps)
    assert not state()[2]
    assert ("gpt2_small", "IPU-POD16") in state()[0]


def test_the_release_table_has_matched_pairs_and_a_number_leads_to_its_line(job, bench, git, db, cli):
    for tag, rate in (("v1.0", 800), ("v1.1", 880)):
        bench(rate), git.commit(f"Release {tag}"), git("tag", tag)
        db.run(db.command_launch(["python", "bench.py"], benchmark="decode"), runs=2)
    for commit, rates in (("v1.0", {"encode": 100, "retired": 5}), ("v1.1", {"encode": 110})):
        for name, rate in rates.items():
            db.record(name, {"throughput": rate}, units={"throughput": "tokens/s"}, commit=commit)
    table, shown = job(10)
    assert "throughput +10.0% (2 of 3)" in table
    assert "throughput: 880.00 tokens/sec" in shown
    assert "python bench.py" in line_with(shown, "Command:")
    assert "one of 2 runs" in shown
    assert json.loads(cli("show", "decode", "commit:v1.0", "-f", "json").out)["others"]
