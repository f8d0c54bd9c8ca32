"""`formats`, `formats suggest`, and rule files from perfdb.yaml to the database."""

import gzip

import pytest
from parsing import SAMPLES, values

from perfdb.api.internal import Workbench
from perfdb.errors import UsageError
from perfdb.ingest.document import Document
from perfdb.ingest.pipeline.registry import catalogue, format_named

HOME_MADE = """\
2026-03-01 10:00:00 starting wren v1.2.3 on n12
model: convnext, GPU: NVIDIA L40S, precision=bf16
Using batch size: 48
[10:00:05] epoch 1 step 10/30 | loss: 2.31 | lr 0.001 | 812.5 img/s | step time 78.2 ms
[10:00:06] epoch 1 step 20/30 | loss: 2.11 | lr 0.001 | 1,012.5 img/s | step time 1.2 s
[10:00:07] epoch 1 step 30/30 | loss: 1.91 | lr 0.001 | 915.5 img/s | step time 70.2 ms
val loss: 2.5 top1 acc: 71.2%
Best: 1012.5 img/s
p99 latency (ms): 12.5
{"tokens_per_second": 123.4, "it's": 5}
Peak memory: 2.5GiB
Finished in 12.5 seconds
"""
RULE = """\
name: wren
metrics: {throughput: {pattern: 'wren rate {value}', unit: img/s}, loss: 'wren loss {value}'}
context: {hardware: L4}
samples: [{line: 'wren rate 5.5', expect: {throughput: 5.5}}]
"""


def read_with_draft(db, write, log):
    found = catalogue([write("draft.yaml", Workbench(db).suggest_format(write("wren.log", log), patterns=True).text)])
    format, document = format_named("wren-log", found.formats), Document.of(log)
    assert format.recognise(document)
    assert found.warnings == ()
    return list(format.parse(document))


def test_a_draft_reads_the_results_and_context_of_its_log(db, write):
    (run,) = read_with_draft(db, write, HOME_MADE)
    assert values(run) == {
        "loss": 1.91,
        "throughput": 915.5,
        "step_time": 0.0782,
        "val_loss": 2.5,
        "top1_acc": 71.2,
        "throughput_best": 1012.5,
        "latency_p99": 0.0125,
        "tokens_per_second": 123.4,
        "peak_memory": 2.5 * 2**30,
        "time": 12.5,
    }
    assert list(run.results[0].steps) == [10, 20, 30]
    assert (run.benchmark, run.hardware) == ("convnext", "NVIDIA L40S")
    assert run.params == {"batch_size": "48", "precision": "bf16"}


def test_a_draft_keeps_a_sweep_apart_and_a_counter_together(db, write):
    sweep = read_with_draft(db, write, "bs=1 latency=2.5ms\nbs=4 latency=3.5ms\n")
    assert [(run.params["batch_size"], run.results[0].value) for run in sweep] == [("1", 0.0025), ("4", 0.0035)]
    (counted,) = read_with_draft(db, write, "".join(f"batch: {n} loss: 0.{n}\n" for n in (1, 2, 3)))
    assert list(counted.results[0].samples) == [0.1, 0.2, 0.3]


def test_a_draft_takes_no_piece_of_a_number(db, write):
    (run,) = read_with_draft(db, write, "Took 1m 23.5s\nloss: 0,123\npeak 1 234.5 GB\nstep 10 812.5 img/s\n")
    assert values(run) == {"throughput": 812.5}


@pytest.mark.parametrize("sample", sorted(SAMPLES.glob("[!_]*/*.log"))[::4], ids=lambda file: file.name)
def test_a_draft_of_any_log_passes_its_own_samples(db, write, sample):
    try:
        draft = Workbench(db).suggest_format(sample)
    except UsageError as error:
        assert "no labelled number" in str(error)
    else:
        assert catalogue([write("draft.yaml", draft.text)]).warnings == ()
        assert draft.known_as


def test_a_suggested_rule_works_as_printed(cli, write):
    write("logs/wren.log.gz", gzip.compress(HOME_MADE.encode()))
    write("perfdb.yaml", "formats: [logs/rule.yaml]")
    write("logs/rule.yaml", "")
    write("logs/rule.yaml", cli("formats", "suggest", "--patterns", "logs/wren.log.gz").out)
    ingested = cli("ingest", "logs", "--strict")
    assert (ingested.code, "rule.yaml" in ingested.out + ingested.err) == (0, False)
    (row,) = cli("list", "metric=throughput", "--format", "json").rows
    assert (row["benchmark"], row["hardware"], row["unit"]) == ("convnext", "L40S", "samples/s")


def test_a_flag_overrides_a_rules_fixed_context(cli, write):
    write("perfdb.yaml", "formats: wren.yaml")
    write("wren.yaml", RULE)
    ingested = cli("ingest", write("a.log", "wren rate 7.5\n"), "--hardware", "A10")
    assert "no sample expects loss" in ingested.err
    assert [row["hardware"] for row in cli("list", "--format", "json").rows] == ["A10"]


@pytest.mark.parametrize(
    ("content", "message"), [(None, "no such file"), ("hello\n", "no labelled number"), (b"\0\1\2" * 99, "not text")]
)
def test_suggest_says_why_it_has_no_draft(cli, write, content, message):
    if content:
        write("a.log", content)
    refused = cli("formats", "suggest", "a.log")
    assert (refused.code, refused.out) == (2, "")
    assert refused.err.startswith("a.log: ")
    assert message in refused.err


def test_formats_lists_built_in_and_own_formats_and_makes_no_database(cli, write, folder):
    write("perfdb.yaml", "formats: [wren.yaml]")
    rule = write("wren.yaml", RULE)
    listed = cli("formats", "--format", "json")
    origins = {row["name"]: row["from"] for row in listed.rows}
    assert (origins["groqflow"], origins["wren"]) == ("built in", str(rule))
    assert "no sample expects loss" in listed.err
    assert not (folder / ".perfdb").exists()
    write("wren.yaml", RULE.replace("rate {value}", "pace {value}"))
    assert cli("formats").code == 2


def test_a_draft_from_the_log_of_a_run_reads_only_what_the_program_printed(cli, db, write):
    report = db.run(db.command_launch(["echo", "wren rate: 5.5 img/s"], benchmark="wren"), runs=1)
    draft = cli("formats", "suggest", report.outcomes[0].log).out
    assert "name: wren-log" in draft
    assert "wall_time" not in draft
    write("wren.yaml", draft), write("perfdb.yaml", "formats: [wren.yaml]")
    cli("reingest")
    assert [one["value"] for one in db.export("unit=samples/s")] == [5.5]
