"""A command gets its credentials, and no file or message does."""

import os
from pathlib import Path

import pytest

from perfdb.api.internal import Workbench
from perfdb.runners.launch.masking import shown_words

KEY = "made-up-value-1"
SCRIPT = 'test "$2" = "$(echo made-up-value)-1" && echo "$2" && echo throughput: 4 samples/sec'


def saved_texts(folder):
    files = [*folder.glob(".perfdb/*/**/*"), *Path(os.environ["XDG_STATE_HOME"]).rglob("*")]
    return "".join(file.read_text() for file in files if file.is_file())


def launch_with(db, option):
    return db.command_launch(["sh", "-c", SCRIPT, "sh", option, KEY], benchmark="job")


@pytest.mark.parametrize(
    ("words", "shown"),
    [
        ("--api-key|abc|--password=abc", "--api-key '***' '--password=***'"),
        ("postgresql://me:abc@db/x", "'postgresql://me:***@db/x'"),
        ("--max-tokens|128||--tokenizer=bpe|--token=$T", "--max-tokens 128 '' --tokenizer=bpe '--token=$T'"),
    ],
)
def test_credentials_are_hidden_in_a_shown_command(words, shown):
    assert shown_words(words.split("|")) == shown


def test_a_credential_from_a_variable_is_saved_nowhere_and_is_repeated_while_it_is_set(db, folder, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", KEY)
    report = db.run(launch_with(db, "unnamed"), runs=1)
    series = report.measurements[0].series
    assert (series.metric, report.outcomes[0].tail[0], KEY in saved_texts(folder)) == ("throughput", "*" * 15, False)
    assert Workbench(db).launch_for(series).argv[-1] == KEY
    monkeypatch.delenv("HF_TOKEN")
    assert Workbench(db).launch_for(series) is None


def test_a_credential_that_was_typed_is_saved_nowhere_and_is_never_repeated(db, folder):
    series = db.run(launch_with(db, "--api-key"), runs=1).measurements[0].series
    assert (series.metric, KEY in saved_texts(folder), Workbench(db).launch_for(series)) == ("throughput", False, None)


def test_a_credential_that_is_printed_in_two_pieces_is_masked(db, folder):
    script = "printf 'using hf_%s' $(seq -s '' 1 12); sleep 0.1; seq -s '' 13 24"
    db.run(db.command_launch(["sh", "-c", script], benchmark="job"), runs=1)
    assert f"using {'*' * 42}\n" in saved_texts(folder)


def test_a_cluster_job_gets_its_credential_through_the_environment(db, folder, program):
    program("sbatch", 'bash "$1"; echo 5')
    program("squeue", "echo '5|COMPLETED|None'")
    db.run(launch_with(db, "--api-key"), runs=1, cluster=db.cluster("slurm"), detach=True)
    assert list(folder.glob(".perfdb/jobs/*/*.job")) and KEY not in saved_texts(folder)
    series = db.collect().measurements[0].series
    assert (series.metric, Workbench(db).launch_for(series)) == ("throughput", None)
    assert not any(name.startswith("PERFDB_MASKED") for name in os.environ)


def test_an_error_does_not_repeat_a_credential(cli):
    done = cli("run", "command", "--benchmark", "job", "--", f"HF_TOKEN={KEY}", "true")
    assert (done.code, "no such program" in done.err, KEY in done.err) == (2, True, False)
