import os
import shutil

from workloads import COMMAND, commit_costs, costs_run, row_of

from perfdb.stats.bisection import EndRuns, made_in_turns, next_to_try

COMPARE = "compare", "--commit", "HEAD~..HEAD", "--format", "json", "--where", "metric=throughput"


def suspect(cli, git):
    commit_costs(git, [1, 1.3])
    cli("run", "command", "--commit", "HEAD~..HEAD", "--runs", 1, *COMMAND)


def test_a_suspect_is_run_again_once_and_settled(cli, git):
    suspect(cli, git)
    assert not row_of(cli(*COMPARE).rows)["confirmed"]
    row = row_of(cli(*COMPARE, "--confirm").rows)
    assert (row["verdict"], row["confirmed"]) == ("worse", True)
    made = costs_run()
    assert made[2:6] == [1, 1.3, 1.3, 1]
    cli(*COMPARE, "--confirm")
    assert costs_run() == made


def test_a_command_that_is_known_only_from_logs_and_the_database_is_never_run(cli, git):
    suspect(cli, git)
    shutil.rmtree(os.environ["XDG_STATE_HOME"])
    done = cli(*COMPARE, "--confirm")
    assert (len(costs_run()), row_of(done.rows)["confirmed"]) == (2, False)
    assert "repeats only what you launched" in done.err


def test_uncommitted_changes_are_run_again_only_while_they_are_the_same(cli, db, git, write):
    commit_costs(git, [1])
    write("kernel.py", "COST = 2\n")
    cli("run", "command", "--commit", "HEAD", "--runs", 1, *COMMAND)
    comparison = db.compare("HEAD..HEAD-dirty", where="metric=throughput")
    write("kernel.py", "COST = 3\n")
    report = db.confirm(comparison)
    assert (report.outcomes, "no longer the one measured" in report.warnings[0]) == ([], True)


def test_the_next_commit_to_try_is_the_nearest_to_the_middle_that_works():
    assert [next_to_try(0, 10, skipped) for skipped in ((), (5,), (4, 5), range(10))] == [5, 4, 6, None]


def test_runs_on_both_sides_of_halfway_are_not_clear():
    levels = EndRuns([100, 101, 99], [80, 81, 79])
    assert [levels.is_clear(runs) for runs in ([80], [80, 81], [80, 100], [89, 89.2])] == [False, True, False, False]


def test_runs_of_two_separate_sittings_did_not_take_turns():
    assert made_in_turns([1, 2, 3], [4, 5, 6]) == ([2], [0])
    assert made_in_turns([0, 1, 4, 5], [2, 3, 6, 9]) == ([1, 2, 3], [0, 1, 2])


def test_the_gate_fails_once_it_has_confirmed_a_suspect(cli, git):
    suspect(cli, git)
    check = "check", *COMPARE[1:]
    assert (cli(*check).code, cli(*check, "--confirm").code) == (3, 1)
