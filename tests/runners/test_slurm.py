import json
import os
import signal
import subprocess
import threading

import pytest
import slurm_server
from workloads import COMMAND, PYTHON, commit_costs, costs_run, row_of, wait_for

from perfdb.api.internal import Workbench
from perfdb.runners.launch.past_launches import state_folder

SLURM = ("--scheduler", "slurm")
RATE = "echo throughput: 40 samples/sec"
SECOND_RUN_HANGS = f"{RATE}; if [ -e ran ]; then touch hanging; sleep 100; fi; touch ran"


@pytest.fixture(scope="module")
def server():
    if os.geteuid():
        pytest.skip("Starting Slurm takes root.")
    if lacking := slurm_server.lacking():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"Not installed: {', '.join(lacking)}.")
    with slurm_server.running() as variables:
        yield variables


@pytest.fixture(autouse=True)
def slurm(server, monkeypatch):
    for name, value in server.items():
        monkeypatch.setenv(name, value)
    yield
    subprocess.run(["scancel", "--me"], check=True)


def queue():
    return subprocess.run(["squeue", "-h", "-o", "%i"], capture_output=True, text=True, check=True).stdout.split()


def once_it_hangs(folder, action):
    threading.Thread(target=lambda: (wait_for((folder / "hanging").exists), action()), daemon=True).start()


def nothing_is_left(folder):
    return not [*folder.glob(".perfdb/jobs/*"), *state_folder("jobs", folder).glob("*")]


def test_a_detached_comparison_is_collected_later_from_trees_that_outlive_the_launch(cli, db, git, folder):
    first, last = commit_costs(git, [1, 1.3])
    asked = ("--commit", f"{first}..{last}", "--setup", "echo >> built", "--runs", 2, "--cpus", 2, "--wall-time", "90s")
    sent = cli("run", "command", *SLURM, *asked, "--detach", "--format", "json", *COMMAND)
    (job,) = sent.json["queued"]
    assert (sent.code, job["runs"], list(db.export())) == (0, 4, [])
    done = cli("collect", "--wait", "--format", "json")
    assert (done.code, row_of(done.rows)["verdict"], costs_run()) == (0, "worse", [1, 1.3, 1.3, 1])
    assert {row["env"]["job"] for row in db.export()} == {job["id"]}
    assert (git("worktree", "list").count("\n"), git("status", "--porcelain"), nothing_is_left(folder)) == (0, "", True)
    repeat = Workbench(db).launch_for(db.compare(f"{first}..{last}").rows[0].series)
    assert (repeat.cluster.scheduler, repeat.cluster.wall_time) == ("slurm", 90)
    assert cli("collect").out == "No run to store.\n"


def test_a_spec_runs_as_a_job_for_each_variant_and_a_failure_keeps_its_reason(cli, db, write, folder):
    rule = "data: {throughput: {regexp: 'throughput: (\\S+) samples'}}"
    write("benchmarks.yml", f"fine:\n  cmd: '{RATE}'\n  {rule}\nbroken:\n  cmd: sh -c 'exit 4'\n  {rule}\n")
    done = cli("run", "spec", *SLURM, "--log-dir", "out", "--format", "json")
    assert (done.code, [one["failure"] for one in done.json["failures"]]) == (1, ["crashed: exit code 4"])
    assert [row.state for row in db.coverage().rows] == ["measured", "failed"]
    assert len({row["env"]["job"] for row in db.export()}) == 2
    assert json.loads((folder / "out/benchmark_results.json").read_text()).keys() == {"fine", "broken"}


def test_a_job_that_the_scheduler_kills_is_a_failed_run_and_keeps_those_before(db, folder):
    once_it_hangs(folder, lambda: subprocess.run(["scancel", "--me"], check=True))
    launch = db.command_launch(["sh", "-c", SECOND_RUN_HANGS], benchmark="job")
    report = db.run(launch, runs=3, cluster=db.cluster("slurm"))
    assert [one.failure for one in report.outcomes] == [None, "the job was cancelled"]


def test_a_job_that_can_never_start_fails_on_no_device(db):
    report = db.run(
        db.command_launch(["true"], benchmark="job"), cluster=db.cluster("slurm", queue="brief", wall_time="1h")
    )
    ((run,),) = (one.runs for one in report.outcomes)
    assert run.failure.startswith("never started: slurm would hold it for ever (Partition")
    assert (run.hardware, queue()) == (None, [])


def test_cancelling_takes_the_job_back_and_keeps_the_finished_run(db, folder):
    cancel = threading.Event()
    once_it_hangs(folder, cancel.set)
    launch = db.command_launch(["sh", "-c", SECOND_RUN_HANGS], benchmark="job")
    report = db.run(launch, runs=3, cluster=db.cluster("slurm"), cancel=cancel)
    assert (report.cancelled, [one.failure for one in report.outcomes], queue()) == (True, [None], [])
    assert (len(list(folder.glob(".perfdb/logs/*"))), nothing_is_left(folder)) == (1, True)


def test_a_closed_terminal_leaves_the_job_for_collect(cli, folder):
    words = ["run", "command", *SLURM, "--queue", "closed", "--benchmark", "job", "--", "true"]
    with subprocess.Popen(
        [PYTHON, "-m", "perfdb", *words], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
    ) as waiting:
        assert b"queued" in waiting.stderr.readline()
        assert "Another perfdb is waiting" in cli("collect").err
        waiting.send_signal(signal.SIGHUP)
    (job,) = cli("collect", "--format", "json").json["queued"]
    assert (job["state"], [job["id"]]) == ("queued", queue())
    assert (cli("collect", "--cancel").code, queue(), nothing_is_left(folder)) == (0, [], True)


def test_a_refused_job_is_one_line_and_stores_nothing(cli, db, folder):
    done = cli("run", "command", *SLURM, "--queue", "nowhere", "--benchmark", "job", "--", "true")
    assert (done.code, done.err.count("\n"), list(db.export()), nothing_is_left(folder)) == (2, 1, [], True)
    assert "invalid partition" in done.err
