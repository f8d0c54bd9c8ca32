"""Where a run's commit, hardware and name come from."""

import os

import pytest
from logs import proof_point, row, steps


def first(db):
    return next(iter(db.export()))


def devices(db):
    return {row["hardware"] for row in db.export()}


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("logs/9f31c0e/net.log", {"commit": "9f31c0e", "hardware": None, "params": {}}),
        ("logs/v1.10/NVIDIA_A100-SXM4-80GB/net.log", {"commit": "v1.10", "hardware": "A100 SXM4 80GB"}),
        ("logs/19.11-py3/fp16/bs8/net.log", {"commit": "19.11-py3", "params": {"batch_size": 8, "precision": "fp16"}}),
        ("logs/20260301/1234567/net.log", {"commit": None}),
        ("logs/net_b100_l4.log", {"hardware": None, "params": {}}),
        ("logs/V100_LOG/net_bs96_gpu32.log", {"hardware": "V100", "params": {"batch_size": 96, "devices": 32}}),
        ("logs/gpu3/net.log", {"params": {}}),
        ("logs/bert_2026-03-01_12-30-00.log", {"benchmark": "bert"}),
        ("logs/BERT.TXT", {"benchmark": "BERT"}),
        ("logs/bert-base.o448812", {"benchmark": "bert-base"}),
        ("logs/llama-3.1_9f31c0e.log", {"benchmark": "llama-3.1"}),
        ("logs/resnet50/9f31c0e/A100/slurm-88.out", {"benchmark": "resnet50"}),
        ("logs/slurm-88.out", {"benchmark": "throughput-log"}),
    ],
)
def test_a_path_gives_only_what_it_plainly_says(db, write, path, expected):
    write(path, steps(10))
    db.ingest("logs")
    assert {key: first(db)[key] for key in expected} == expected


def test_the_file_comes_before_a_flag_before_the_settings_before_the_path(db, write):
    write("perfdb.yaml", "context:\n  - {commit: settings, hardware: settings, params: {precision: int8}}\n")
    write("abc1234/A100/fp16/bs4/rows.jsonl", [row(commit="file", hardware=None)])
    db.ingest("abc1234", hardware="flag")
    found = first(db)
    assert (found["commit"], found["hardware"]) == ("file", "flag")
    assert found["params"] == {"batch_size": 4, "precision": "int8"}
    assert found["origins"] == {"hardware": "flag", "precision": "perfdb.yaml", "batch_size": "path"}


def test_a_path_pattern_names_each_part(db, write):
    write("logs/perfdb.yaml", 'context:\n  - path: "{commit}/{hardware}/{benchmark}-t{threads}.log"\n')
    write("logs/0012345/rack box/net-t4.log", steps(10))
    db.ingest("logs")
    found = first(db)
    assert (found["commit"], found["hardware"], found["benchmark"]) == ("0012345", "rack box", "net")
    assert found["params"] == {"threads": 4}


def test_head_and_today_are_never_stamped_unasked(db, write, git):
    git.commit()
    write("a.log", steps(10))
    db.ingest("a.log")
    assert (first(db)["commit"], first(db)["time"]) == (None, None)


def test_a_hash_that_git_resolves_is_stored_in_full_with_its_facts(db, write, git):
    parent, child = git.commit(), git.commit("Fuse the mask")
    write(f"logs/{child[:7]}/a.log", steps(10))
    db.ingest("logs")
    found = first(db)
    assert (found["commit"], found["commit_parents"], found["commit_subject"]) == (child, [parent], "Fuse the mask")


def test_a_log_cannot_name_a_branch_or_a_git_option(db, write, git):
    git.commit()
    write("rows.jsonl", [row(commit="main"), row(commit="--output=owned")])
    db.ingest("rows.jsonl")
    assert [found["commit"] for found in db.export()] == ["main", "--output=owned"]


def test_a_flag_that_contradicts_the_file_warns_and_needs_force(db, write):
    write("rows.jsonl", [row(commit="own", hardware="A100")])
    summary = db.ingest("rows.jsonl", commit="flag", hardware="H100")
    assert ["--force" in warning.message for warning in summary.warnings] == [True, True]
    assert (first(db)["commit"], first(db)["hardware"]) == ("own", "A100")
    db.ingest("rows.jsonl", commit="flag", hardware="H100", force=True)
    assert [(found["commit"], found["hardware"]) for found in db.export()] == [("flag", "H100")]


@pytest.mark.parametrize("force", [False, True])
@pytest.mark.parametrize(
    ("flag", "expected"),
    [
        ("Intel(R) Xeon(R) Gold 6248 CPU @ 2.50GHz", {"Xeon Gold 6248", "GroqChip"}),
        ("GroqChip1", {"CPU", "GroqChip1"}),
        ("groq", {"CPU", "GroqChip"}),
        ("A100", {"CPU", "GroqChip"}),
    ],
)
def test_a_flag_sharpens_a_class_and_never_merges_two_devices(db, write, flag, expected, force):
    write("a.log", proof_point())
    db.ingest("a.log", hardware=flag, force=force)
    assert devices(db) == expected


def test_a_flag_may_name_the_benchmark(db, write):
    write("a.log", proof_point())
    assert not db.ingest("a.log", benchmark="mine").warnings
    assert {found["benchmark"] for found in db.export()} == {"mine"}


def test_a_name_that_git_does_not_know_is_pointed_out(db, write, git):
    git.commit()
    assert "git does not know it" in db.ingest(write("a.log", steps(1)), commit="mian").warnings[0].message
    assert not db.ingest(write("b.log", steps(2)), commit="main").warnings


def test_a_version_can_be_given_to_logs_that_state_none(cli, db, write):
    write("perfdb.yaml", "context: [{path: 'new/', env: {torch: '2.10'}}]")
    write("old/net.log", steps(10)), write("new/net.log", steps(20))
    cli("ingest", "old", "--env", "torch=2.9")
    assert "env.torch" in cli("edit", "--where", "net", "--set", "torch=3").err
    cli("ingest", "new"), cli("reingest")
    (found,) = cli("compare", "--by", "torch=2.9..2.10", "--format", "json").rows
    assert (found["change"], found["params"]) == (pytest.approx(1), {"torch": "2.10"})
    cli("edit", "--where", "source:old", "--set", "env.torch=2.8"), cli("reingest")
    assert [one["env"]["torch"] for one in db.export("source:old")] == ["2.8"]
    cli("edit", "--where", "source:old", "--undo")
    assert [one["env"]["torch"] for one in db.export("source:old")] == ["2.9"]


def test_equal_bytes_written_anew_for_another_commit_are_pointed_out(db, write):
    file = write("size.jsonl", [row(512)])
    db.ingest(file, commit="v1")
    assert not db.ingest(file, commit="v2").warnings
    os.utime(file, (0, file.stat().st_mtime + 60))
    assert "stored at v1" in db.ingest(file, commit="v2").warnings[0].message
    assert not db.ingest(file, commit="v1").warnings


@pytest.mark.parametrize(
    ("name", "benchmark"),
    [
        ("bert_seq_16384.log", "bert_seq_16384"),
        ("bert_32768_4711093.log", "bert_32768"),
        ("bert_seq_12345.log", "bert_seq_12345"),
        ("bert_100000.log", "bert_100000"),
        ("bert_12345.log", "bert"),
        ("bert_job_16384.log", "bert"),
        ("bert.sh.o12345", "bert"),
        ("bert.py.log", "bert"),
        ("bert.ipynb.txt", "bert"),
        ("bert.rst", "bert"),
    ],
)
def test_a_name_keeps_a_size_but_no_job_number_or_ending(db, write, name, benchmark):
    db.ingest(write(name, steps(10)))
    assert next(db.export())["benchmark"] == benchmark


@pytest.mark.parametrize(
    ("part", "size"),
    [("b8", 8), ("b64", 64), ("b384", 384), ("b4096", 4096), ("bs580", 580), ("b580", None), ("b6298", None)],
)
def test_a_bare_b_and_a_number_is_a_batch_size_only_if_it_is_a_likely_one(db, write, part, size):
    write(f"logs/{part}/net.log", steps(10))
    db.ingest("logs")
    assert next(db.export())["params"].get("batch_size") == size
