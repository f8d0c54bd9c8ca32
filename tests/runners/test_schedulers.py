"""No PBS or LSF is at hand. Stand-ins for their commands keep the script, run it, and answer as the manuals say."""

import json
import sys

import pytest
from workloads import COMMAND, commit_costs, row_of

import perfdb
from perfdb.runners.cluster.schedulers import Status, lsf_statuses, pbs_statuses, slurm_statuses
from perfdb.runners.launch.cluster_request import wall_seconds

ASKED = ("--queue", "gpu", "--account", "vision", "--wall-time", "90m", "--gpus", 2, "--cpus", 8, "--exclusive")
JOB = ("--runs", 1, "--benchmark", "net one", "--", "echo", "throughput: 40 samples/sec")


def directives(folder, prefix):
    lines = (folder / "script").read_text().splitlines()
    head = lines[1 : next(number for number, line in enumerate(lines) if not line.startswith("#"))]
    return {line.removeprefix(prefix) for line in head}


def test_pbs_gets_its_directives(cli, db, program, folder):
    program("qsub", 'cp "$1" script; PBS_JOBID=7.head bash script; echo 7.head')
    program("qstat", """echo '{"Jobs": {"7.head": {"job_state": "F", "Exit_status": 0}}}'""")
    assert cli("run", "command", "--scheduler", "pbs", *ASKED, "--scheduler-option", "l=scratch=5gb", *JOB).code == 0
    assert directives(folder, "#PBS ") == {
        *("-l select=1:ncpus=8:ngpus=2", "-l place=excl", "-l walltime=1:30:0", '-l "scratch=5gb"'),
        *("-q gpu", "-A vision", '-N "perfdb-net_one"', "-V", "-e /dev/null", "-o /dev/null"),
    }
    assert {row["env"]["job"] for row in db.export()} == {"7.head"}


def test_lsf_gets_its_directives_on_standard_input(cli, db, program, folder):
    program("bsub", "cat > script; LSB_JOBID=31 bash script; echo 'Job <31> is submitted to queue <gpu>.'")
    program("bjobs", """echo '{"RECORDS": [{"JOBID": "31", "STAT": "DONE"}]}'""")
    assert cli("run", "command", "--scheduler", "lsf", *ASKED, *JOB).code == 0
    assert directives(folder, "#BSUB ") == {
        *('-q "gpu"', '-P "vision"', "-W 1:30", '-gpu "num=2"', '-n "8"', '-R "span[hosts=1]"', "-x"),
        *('-J "perfdb-net_one"', "-env all", "-e /dev/null", "-o /dev/null"),
    }
    assert {row["env"]["job"] for row in db.export()} == {"31"}


def test_a_scheduler_that_does_not_answer_has_not_lost_the_job(cli, program, folder):
    program("sbatch", 'cp "$1" script; echo Submitted batch job 12 on cluster east')
    program("squeue", "echo 'Unable to contact slurm controller' >&2; exit 1")
    program("sacct", "echo '12|TIMEOUT'")
    cli("run", "command", "--scheduler", "slurm", *ASKED, "--detach", *JOB)
    assert directives(folder, "#SBATCH ") >= {'--gres="gpu:2"', '--account="vision"', "--time=1:30:0", "--exclusive"}
    silent = cli("collect", "--format", "json")
    assert (silent.code, silent.json["queued"][0]["id"], "Unable to contact" in silent.err) == (0, "12", True)
    program("squeue", "true")
    (failure,) = cli("collect", "--format", "json").json["failures"]
    assert failure["failure"] == "never started: timed out: the job reached its wall time"


def test_a_job_that_is_refused_at_a_limit_fails_and_the_others_go_on(db, program):
    program("sbatch", '[ -e script ] && { echo "limit reached" >&2; exit 1; }; cp "$1" script; bash script; echo 5')
    program("squeue", "echo '5|COMPLETED|None'")
    launches = [db.command_launch(["true"], benchmark=name) for name in ("one", "two")]
    report = db.run(*launches, runs=1, cluster=db.cluster("slurm"))
    assert [one.failure for one in report.outcomes] == [None, "never started: slurm refused the job: limit reached"]


def test_the_projects_path_may_have_spaces_and_quotes(program, write):
    program("sbatch", 'bash "$1"; echo 5')
    program("squeue", "echo '5|COMPLETED|None'")
    with perfdb.open(folder=write("Ann's $work/file", "").parent) as db:
        report = db.run(db.command_launch(["true"], benchmark="job"), runs=1, cluster=db.cluster("slurm"))
    assert [one.failure for one in report.outcomes] == [None]


def test_a_suspect_from_a_cluster_is_confirmed_there(cli, git, program, folder):
    commit_costs(git, [1, 1.3])
    program("sbatch", 'echo >> submitted; bash "$1"; echo 5')
    program("squeue", "echo '5|COMPLETED|None'")
    cli("run", "command", "--scheduler", "slurm", "--commit", "HEAD~..HEAD", "--runs", 1, *COMMAND)
    done = cli("compare", "--commit", "HEAD~..HEAD", "--where", "metric=throughput", "--confirm", "--format", "json")
    assert (row_of(done.rows)["confirmed"], (folder / "submitted").read_text()) == (True, "\n\n")


def test_a_failed_setup_is_one_failed_run(db, program):
    program("sbatch", 'bash "$1"; echo 5')
    program("squeue", "echo '5|COMPLETED|None'")
    report = db.run(db.command_launch(["true"], benchmark="job"), setup="exit 7", cluster=db.cluster("slurm"))
    assert [one.failure for one in report.outcomes] == ["setup failed: exit code 7"]


def test_statuses_are_read_with_their_reasons():
    timed_out = Status("over", "timed out: the job reached its wall time")
    assert slurm_statuses(
        "1|PENDING|ReqNodeNotAvail, Reserved for maintenance\n2|OUT_OF_MEMORY|x\n3|NEW_STATE|None"
    ) == {
        "1": Status("queued", "ReqNodeNotAvail, Reserved for maintenance"),
        "2": Status("over", "out of memory"),
        "3": Status("running"),
    }
    assert pbs_statuses(json.dumps({"Jobs": {"4.a": {"job_state": "F", "Exit_status": -29}}}), "") == {"4.a": timed_out}
    assert pbs_statuses("", "qstat: Unknown Job Id 5.a\n") == {}
    records = [{"JOBID": "6", "STAT": "EXIT", "EXIT_REASON": "TERM_RUNLIMIT: job killed"}, {"JOBID": "7", "ERROR": "x"}]
    assert lsf_statuses(json.dumps({"RECORDS": records}), "") == {"6": timed_out}


def test_wall_times():
    assert list(map(wall_seconds, ("1:30:00", "2-00:00:05", "1h30m", "45s"))) == [5400, 172805, 5400, 45]


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        (("--scheduler", "slrum"), "Did you mean slurm?"),
        (("--scheduler", "pbs"), "There is no qsub on the PATH"),
        (("--scheduler", "pbs", "--wall-time", "1:30"), "--wall-time takes HH:MM:SS"),
        (("--scheduler", "pbs", "--queue", "a\nb"), "--queue takes letters"),
        (("--gpus", 1), "--gpus is for a cluster"),
        (("--detach",), "--detach leaves jobs with a scheduler"),
    ],
)
def test_a_bad_call_is_refused_before_anything_is_made(cli, folder, monkeypatch, words, complaint):
    monkeypatch.setenv("PATH", str(folder))
    done = cli("run", "command", *words, *JOB)
    assert (done.code, complaint in done.err, list(folder.iterdir())) == (2, True, [])


def test_a_missing_extra_is_one_line(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "psij", None)
    done = cli("run", "command", "--scheduler", "slurm", *JOB)
    assert (done.code, done.err.count("\n"), "'.[cluster]'" in done.err) == (2, 1, True)
