import os
import shlex
import sys

import pytest
from dashboard_user import dashboard, driven

PRINTS = 'print(\'{"benchmark": "oak", "metric": "latency", "unit": "ms", "value": %d}\')\n'


@driven
async def test_a_run_is_excluded_with_a_reason_and_restored(nightly):
    async with dashboard(where="birch") as user:
        await user.press("2", "enter", "enter", "X")
        await user.choose("node [throttled]")
        assert "excluded: node [throttled]" in user.text
        assert len(nightly.history("birch").histories[0].points) == 11
        await user.press("X")
        assert "excluded" not in user.lines[1]
        assert len(nightly.history("birch").histories[0].points) == 12


@driven
async def test_accepting_a_regression_accepts_that_series_alone(nightly):
    async with dashboard(span="v7..v8") as user:
        await user.press("A")
        await user.choose("wider layers")
        assert "accepted" in user.cursor_row
        assert [row.accepted for row in nightly.compare("v7..v8").rows if row.accepted] == ["wider layers"]
        await user.press("A")
        assert "worse" in user.cursor_row


@driven
async def test_a_regression_accepted_in_changes_is_counted_apart_until_that_is_withdrawn(nightly):
    async with dashboard(where="is:worse") as user:
        await user.press("A")
        await user.choose("wider layers")
        assert "1 accepted" in user.lines[1]
        assert "accepted: wider layers" in user.text
        assert "✓ accepted" in user.text
        await user.press("A")
        assert "accepted" not in user.lines[1]


@driven
async def test_export_never_replaces_a_file(nightly, write):
    kept = write("changes.csv", "mine")
    async with dashboard() as user:
        await user.press("e", "enter")
        assert "was left alone" in user.notices[-1]
        await user.press("e")
        await user.choose("changes.md")
    assert kept.read_text() == "mine"
    assert "| **✗ worse** | alder fp16 |" in kept.with_suffix(".md").read_text()


@driven
async def test_a_launch_is_repeated_on_confirmation_and_ends_with_a_verdict(db, git, write):
    for milliseconds in (10, 30):
        write("bench.py", PRINTS % milliseconds)
        git("add", "bench.py")
        git.commit()
        if milliseconds == 10:
            db.run(db.command_launch([sys.executable, "-S", "bench.py"], benchmark="oak"), runs=1)
    async with dashboard(where="metric=latency") as user:
        await user.press("r")
        await user.choose("many")
        assert "Give the number of runs" in user.text
        await user.press("ctrl+u")
        await user.type("1")
        assert "$ perfdb run command --runs 1 --benchmark oak --" in user.text
        assert user.app.scope.job is None
        await user.press("enter")
        await user.until(lambda: "✓ done" in user.text)
        assert any("worse" in line and "+200.0%" in line for line in user.lines)


@driven
async def test_a_suspect_in_a_diff_is_settled_at_both_commits(db, git, write):
    for milliseconds in (10, 30):
        write("bench.py", PRINTS % milliseconds)
        git("add", "bench.py")
        git.commit()
        db.run(db.command_launch([sys.executable, "-S", "bench.py"], benchmark="oak"), runs=1)
    async with dashboard(where="metric=latency", span="HEAD~1..HEAD") as user:
        assert "worse?" in user.cursor_row
        await user.press("r")
        assert "--confirm" in user.text
        await user.press("enter")
        await user.until(lambda: "✓ done" in user.text)
        await user.press("escape")
        assert "✗ worse oak" in user.cursor_row


@driven
async def test_quitting_asks_first_and_cancel_stops_the_process(db, write):
    write("slow.py", "import os, time\nprint('pid', os.getpid(), flush=True)\ntime.sleep(600)\n")
    async with dashboard() as user:
        await user.press("r")
        await user.type(shlex.join([sys.executable, "-S", "slow.py"]))
        await user.press("down")
        await user.choose("slow")
        await user.until(lambda: "│ pid " in user.text)
        pid = int(user.text.split("│ pid ")[1].split()[0])
        await user.press("escape", "q")
        assert "A launch is still running" in user.text
        await user.press("escape", "r", "c")
        await user.until(lambda: "Launch cancelled" in user.text)
        with pytest.raises(ProcessLookupError):
            os.kill(pid, 0)
