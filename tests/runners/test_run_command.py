import json
import os
import shutil
import signal
import subprocess
import threading
from pathlib import Path

import pytest
from workloads import COMMAND, PYTHON, commit_costs, costs_run, is_alive, row_of, wait_for

import perfdb
from perfdb.api.internal import Workbench
from perfdb.runners.process.instructions import final_count, start_counting
from perfdb.runners.process.job import Job, wrapper_command


def shell(db, script, **options):
    return db.run(db.command_launch(["sh", "-c", script], benchmark="job"), **{"runs": 1} | options)


def test_a_command_is_stored_with_its_commit_and_what_repeats_it(cli, git, monkeypatch):
    (head,) = commit_costs(git, [1])
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    done = cli("run", "command", "--runs", 2, "--format", "json", *COMMAND)
    runs = {row["metric"]: row["runs"] for row in done.rows if row["metric"] != "instructions"}
    assert (done.code, runs) == (0, {"throughput": 2, "wall_time": 2, "cpu_time": 2, "memory_rss": 2})
    row = json.loads(cli("export", "--format", "jsonl").out.splitlines()[0])
    assert (row["commit"], row.get("dirty"), row["env"]["OMP_NUM_THREADS"]) == (head, None, "3")
    assert row["env"]["command"] == f"perfdb run command --benchmark train -- {PYTHON} bench.py"
    assert git("status", "--porcelain") == ""


def test_with_no_commit_the_repeats_of_one_call_are_one_point_and_no_history(db):
    low, high = pytest.approx(200, abs=20), pytest.approx(500, abs=20)
    counted = "echo >> calls; echo throughput: $(wc -l < calls)00 samples/sec"
    shell(db, counted, runs=3)
    assert not db.changes().rows
    shell(db, counted, runs=3)
    assert [(one["value"], one["runs"]) for one in db.history("throughput").records()] == [(low, 3), (high, 3)]
    assert [(one["value"], one["runs"]) for one in db.list("throughput").records()] == [(high, 3)]


def test_its_log_adds_nothing_twice_and_is_the_same_run_elsewhere(db, folder):
    (run,) = shell(db, "echo throughput: 7 samples/sec").outcomes[0].runs
    shutil.copytree(folder / ".perfdb/logs", folder / "copy")
    assert db.ingest("copy").added == db.ingest(".perfdb/logs").added == 0
    with perfdb.open("other.db") as other:
        assert other.ingest("copy").run_ids == [run.id]


def test_the_projects_rules_read_the_output(db, write):
    write("perfdb.yaml", "formats: [laps.yaml]\n")
    write(
        "laps.yaml",
        "name: laps\nmetrics:\n  latency: {pattern: 'lap took (?P<value>\\S+) ms', unit: ms}\n"
        "samples:\n  - {line: lap took 4 ms, expect: {latency: 4}}\n",
    )
    assert shell(db, "echo lap took 12 ms").measurements[0].value == 0.012


def test_only_changes_to_tracked_files_are_dirt(db, git, write, folder):
    write("results.txt", "")
    commit_costs(git, [1])
    write("notes.txt", "untracked")
    os.utime(folder / "kernel.py", (0, 0))
    report = shell(db, "echo 1 >> results.txt", runs=2)
    assert [bool(one.revision.dirty) for one in report.outcomes] == [False, True]
    assert any("results.txt" in warning and "run.outputs" in warning for warning in report.warnings)
    write("perfdb.yaml", "run: {outputs: ['*.txt']}")
    with perfdb.open() as again:
        assert shell(again, "true").outcomes[0].revision.dirty is None


def test_failures_are_stored_with_their_reasons_and_the_rest_goes_on(db):
    scripts = {"exit": "exit 3", "signal": "kill -SEGV $$", "good": "printf '\\1\\2%.0s' $(seq 999) > /dev/stdout"}
    launches = [db.command_launch(["sh", "-c", script], benchmark=name) for name, script in scripts.items()]
    report = db.run(*launches, runs=1)
    assert [one.runs[0].failure for one in report.outcomes] == [
        "crashed: exit code 3",
        "crashed: killed by SIGSEGV",
        None,
    ]


def test_a_time_out_fails_the_command(cli):
    done = cli("run", "command", "--benchmark", "slow", "--runs", 1, "--timeout", 0.05, "--", "sleep", 600)
    assert done.code == 1
    assert "! slow: timed out after 0.05 s" in done.err


def test_cpu_time_is_that_of_the_whole_command_without_its_waiting(db):
    spin = "import time\nwhile time.process_time() < 0.1: pass"
    found = {one.series.metric: one.value for one in shell(db, f"{PYTHON} -S -c '{spin}'; sleep 0.5").measurements}
    assert 0.1 <= found["cpu_time"] < found["wall_time"] - 0.4


def test_a_counter_covers_the_programs_that_a_process_starts_but_not_the_process():
    """Few test machines count instructions, so this counts the kernel's task clock, in nanoseconds, the same way."""
    spin = "import time\nwhile time.process_time() < {}: pass\n"
    code = f"input()\n{spin.format(0.3)}import subprocess; subprocess.run([{PYTHON!r}, '-Sc', {spin.format(0.1)!r}])"
    with subprocess.Popen([PYTHON, "-Sc", code], stdin=subprocess.PIPE) as parent:
        counter = start_counting(parent.pid, event=(1, 1))
        parent.communicate(b"\n")
    if counter is None:
        pytest.skip("The kernel allows no counters.")
    assert 0.08e9 < final_count(counter) < 0.3e9


def test_memory_is_the_childs_own(db):
    large = db.command_launch([PYTHON, "-S", "-c", "b'x' * 2**26"], benchmark="large")
    report = db.run(large, db.command_launch(["true"], benchmark="tiny"), runs=1)
    peaks = {one.series.benchmark: one.value for one in report.measurements if one.series.metric == "memory_rss"}
    assert 2**26 < peaks["large"] < 2**27
    assert peaks.get("tiny", 0) < 2**22


def test_cancelling_from_another_thread_stops_all_that_the_run_started(db, folder):
    script = "echo perfdb-progress measure 3 9 0.25; echo working; setsid sleep 600 & echo $! > pid; wait"
    cancel, seen, reports = threading.Event(), [], []
    thread = threading.Thread(target=lambda: reports.append(shell(db, script, cancel=cancel, progress=seen.append)))
    thread.start()
    wait_for(lambda: seen and seen[-1].tail and (folder / "pid").exists() and (folder / "pid").read_text())
    cancel.set()
    thread.join()
    last = seen[-1]
    assert (last.phase, last.step, last.steps, last.median, last.tail) == ("measure", 3, 9, 0.25, ["working"])
    assert reports[0].cancelled and not reports[0].outcomes
    assert not is_alive(int((folder / "pid").read_text()))
    assert not list((folder / ".perfdb/logs").iterdir())


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_keeps_finished_runs_and_leaves_nothing_behind(cli, git, number, tmp_path_factory):
    commit_costs(git, [1, 2])
    pid = tmp_path_factory.mktemp("pid") / "pid"
    script = f"test -e {pid} || exec touch {pid}; echo $$ > {pid}; kill -{int(number)} {os.getpid()}; exec sleep 600"
    done = cli("run", "command", "--benchmark", "job", "--commit", "HEAD~..HEAD", "--", "sh", "-c", script)
    assert (done.code, done.out[:21]) == (128 + number, "Cancelled after 1 run")
    assert len({json.loads(line)["run"] for line in cli("export", "--format", "jsonl").out.splitlines()}) == 1
    assert not is_alive(int(pid.read_text()))
    assert len(git("worktree", "list").splitlines()) == 1
    assert not list(Path(os.environ["XDG_CACHE_HOME"], "perfdb/trees").iterdir())


def test_a_job_writes_its_whole_log_with_no_database(db, git, folder):
    (head,) = commit_costs(git, [1])
    launch = db.command_launch([PYTHON, "bench.py"], benchmark="train")
    job = Job("0123456789abcdef", launch, "digest", launch.arguments, ".", str(folder / "job.log"))
    job.save(folder / "job.json")
    subprocess.run(wrapper_command(folder / "job.json"), check=True, cwd="/")
    assert not (folder / ".perfdb").exists()
    assert db.ingest("job.log").commits == {head: 1}


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("command --benchmark b -- no-such-program", "no such program"),
        ("command --benchmark b --runs 0 -- true", "--runs"),
        ("command --benchmark b --timeout 0 -- true", "--timeout"),
        ("command --benchmark b --each -- true", "--commit A..B"),
        ("command --benchmark b --as nothing -- true", "no format called"),
        ("command --benchmark b --commit nowhere..HEAD -- true", "no commit nowhere"),
        ("command --benchmark b --commit HEAD..HEAD~ --each -- true", "not an ancestor"),
        ("command --benchmark b --carry absent -- true", "no such file"),
        ("torch bert-tiny --batch-size 1,x", "whole numbers"),
    ],
)
def test_a_bad_call_is_refused_before_anything_runs(cli, git, folder, words, message):
    commit_costs(git, [1, 1])
    done = cli("run", *words.split())
    assert (done.code, message in done.err) == (2, True)
    assert not (folder / ".perfdb").exists()


def test_a_sweep_is_the_cross_product_and_each_point_can_be_repeated(db):
    launches = db.model_launches("torch", "resnet18", batch_size="1,8", precision=["fp32", "float32", "bf16"])
    assert [launch.name for launch in launches] == [f"resnet18 {p} b{n}" for p in ("fp32", "bf16") for n in (1, 8)]
    assert " ".join(launches[-1].arguments) == "run torch resnet18 --batch-size 8 --precision bf16"


def test_a_series_leads_to_the_launch_that_repeats_it(db, git):
    commit_costs(git, [1])
    series = db.run(db.command_launch([PYTHON, "bench.py"], benchmark="train"), runs=1).measurements[0].series
    assert db.run(db.command_launch([PYTHON, "mistyped.py"], benchmark="train"), runs=1).failures
    report = db.run(Workbench(db).launch_for(series), runs=1)
    assert (report.measurements[0].series, costs_run()) == (series, [1, 1])
    assert row_of(report.records())["runs"] == 1


def test_a_process_that_is_refused_memory_is_out_of_memory(db):
    report = shell(db, f"ulimit -v 200000; exec {PYTHON} -c 'bytearray(2**30)'")
    assert report.outcomes[0].failure == "out of memory"


def test_a_databases_password_reaches_no_log_and_no_output(cli, folder, postgres_url, monkeypatch):
    url = postgres_url.replace("perfdb@", "perfdb:tulip-4417@")
    monkeypatch.setenv("PERFDB_DB", url)
    done = cli("run", "command", "--db", url, "--runs", 1, "--benchmark", "job", "--", "true", url)
    files = folder.rglob("*")
    texts = [done.out, done.err, cli("export").out, *(file.read_text() for file in files if file.is_file())]
    assert (done.code, any("perfdb:**********@" in text for text in texts)) == (0, True)
    assert not any("tulip" in text for text in texts)


def test_a_model_that_cannot_be_measured_is_stored_with_its_reason(db, write):
    write("net.py", "def build():\n    raise ValueError('no weights here')\n")
    (outcome,) = db.run(db.model_launches("torch", "net.py:build"), runs=1).outcomes
    assert "no weights here" in outcome.runs[0].failure
