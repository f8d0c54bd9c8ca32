import asyncio
import json
import random
from contextlib import asynccontextmanager
from functools import wraps

import pytest

import perfdb
from perfdb.cli.main import main
from perfdb.tui.app import Dashboard

COMMITS = ("v1", "v2", "v3", "v4")


def result(benchmark, commit, value, **more):
    time = f"2025-06-0{COMMITS.index(commit) + 1}T08:00:00Z"
    row = {"benchmark": benchmark, "hardware": "H100", "metric": "latency", "unit": "ms", "value": value}
    return row | {"commit": commit, "time": time} | more


def store(folder, rows):
    path = folder / f"{len(list(folder.iterdir()))}.jsonl"
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    with perfdb.open(folder / "perf.db", folder=folder) as database:
        database.ingest(path)
    return folder


@pytest.fixture
def project(tmp_path):
    latencies = {"alder": (4, 4.1, 4.2, 6.3), "birch": (90, 90, 90, 45), "cedar": (12, 12.5, 12.25)}
    rows = [result(name, c, v) for name, values in latencies.items() for c, v in zip(COMMITS, values, strict=False)]
    crash = {"benchmark": "cedar", "hardware": "H100", "commit": "v4", "status": "failed", "failure": "out of memory"}
    return store(tmp_path, [*rows, crash])


class User:
    def __init__(self, pilot):
        self.pilot = pilot

    async def press(self, *keys):
        for key in keys:
            await self.pilot.press(key)
            await self.settle()

    async def type_filter(self, text):
        await self.pilot.press("/", *text)
        await self.press("enter")

    async def settle(self):
        await self.pilot.pause(0)
        while any(not worker.is_finished for worker in self.pilot.app.workers):
            await asyncio.sleep(0.005)
        await self.pilot.pause()

    @property
    def lines(self):
        return [" ".join(strip.text.split()) for strip in self.pilot.app.screen._compositor.render_strips()]

    @property
    def text(self):
        return " ".join(self.lines)

    @property
    def cursor_row(self):
        return next(line for line in self.lines if line.startswith("▌"))


@asynccontextmanager
async def dashboard(folder, size=(100, 24), **options):
    with perfdb.open(folder / "perf.db", folder=folder) as database:
        async with Dashboard(database, **options).run_test(size=size) as pilot:
            user = User(pilot)
            await user.settle()
            yield user


def driven(test):
    return wraps(test)(lambda **fixtures: asyncio.run(test(**fixtures)))


@driven
async def test_browse_leads_to_history_and_escape_comes_back(project):
    async with dashboard(project) as user:
        assert "3 series · H100 · latency · 1 failed" in user.text
        await user.press("j", "enter")
        assert "Browse › History latency, lower is better" in user.text
        assert "◆ v4 · 45.00 ms" in user.text
        await user.press("left")
        assert "◆ v3 · 90.00 ms" in user.text
        await user.press("escape", "escape")
        assert user.cursor_row.startswith("▌ birch 45.00 ms")


@driven
async def test_diff_opens_on_the_last_two_commits_and_swaps_them(project):
    async with dashboard(project) as user:
        await user.press("2")
        assert "Diff v3..v4" in user.text
        assert "worse" in user.cursor_row
        assert "alder H100 latency 4.200 6.300 ms +50.0%" in user.cursor_row
        await user.press("j", "enter")
        assert "◆ v4 · ! failed: out of memory" in user.text
        await user.press("escape", "x")
        assert "Diff v4..v3" in user.text
        assert "45.00 90.00 ms +100.0%" in user.text


@driven
async def test_history_diffs_against_the_marked_commit(project):
    async with dashboard(project) as user:
        await user.press("enter", "space", "g", "d")
        assert "Browse › History › Diff v1..v4" in user.text
        assert "4.000 6.300 ms +57.5%" in user.cursor_row


@driven
async def test_the_filter_is_kept_across_views_and_a_bad_term_keeps_the_rows(project):
    async with dashboard(project) as user:
        await user.type_filter("birch")
        assert "1 of 3 series" in user.text
        await user.press("2")
        assert "birch" in user.cursor_row
        assert "alder" not in user.text
        await user.type_filter(" hw:")
        assert "hw: needs a value" in user.text
        assert "birch" in user.cursor_row
        await user.press("escape")
        assert "alder" in user.text


@driven
async def test_sorting_is_by_number_and_the_cursor_keeps_its_series(project):
    async with dashboard(project) as user:
        await user.press("j", "right", "right", "]")
        assert "latest▼" in user.text
        assert user.text.index("birch 45") < user.text.index("alder 6.3") < user.text.index("cedar !")
        store(project, [result("aspen", "v4", 100)])
        await user.press("ctrl+r")
        assert "aspen 100.0" in user.text
        assert "birch" in user.cursor_row


@driven
async def test_the_mouse_picks_rows_points_and_views(project):
    async with dashboard(project) as user:
        await user.pilot.click(offset=(4, 4), times=2)
        await user.settle()
        await user.pilot.click(offset=(10, 10))
        await user.settle()
        assert "◆ v1 · 90.00 ms" in user.text
        await user.pilot.click(offset=(23, 0))
        await user.settle()
        assert "Diff v3..v4" in user.text


@driven
async def test_a_narrow_terminal_drops_columns_but_never_the_verdict_or_change(tmp_path):
    name = "a_benchmark_with_a_very_long_name_indeed"
    store(tmp_path, [result(name, "v1", 10), result(name, "v2", 20)])
    async with dashboard(tmp_path, size=(60, 16), span="v1..v2") as user:
        assert "verdict benchmark device metric change" in user.lines
        assert all(part in user.cursor_row for part in ("worse", "a_bench", "…", "indeed", "+100.0%"))
        await user.pilot.resize_terminal(50, 12)
        assert "needs 60 columns" in user.text
        await user.pilot.resize_terminal(120, 36)
        await user.settle()
        assert f"{name} H100 latency 10.00 20.00 ms +100.0% 1+1" in user.cursor_row


@driven
async def test_empty_views_say_why_and_what_to_do(tmp_path):
    async with dashboard(tmp_path) as user:
        assert "There is no database" in user.text
        assert "perfdb ingest logs/" in user.text
        store(tmp_path, [result("alder", "v1", 4)])
        await user.press("2")
        assert "needs results at two commits" in user.text
        await user.press("1")
        await user.type_filter("adler")
        assert "No series matches adler. Did you mean alder?" in user.text
        await user.press("escape")
        assert user.cursor_row.startswith("▌ alder H100 latency 4.000 ms")


@driven
async def test_odd_names_and_values_survive_a_random_walk_without_colour(tmp_path, monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    names = ("[/bold]", "a[fp16]:100:", "模型" * 30)
    store(tmp_path, [result(n, c, v) for n in names for c, v in zip(COMMITS, (0, "NaN", "inf", 2), strict=True)])
    async with dashboard(tmp_path, size=(80, 32)) as user:
        assert "[1 Browse]" in user.text
        assert "[/bold]" in user.cursor_row
        assert "a[fp16]:100:" in user.text
        keys = ["enter", "enter", "escape", "space", "tab", "left", "right", *"12jkgGdxa0[]/?"]
        await user.pilot.press(*random.Random(3).choices(keys, k=50))
        await user.settle()
        assert user.pilot.app.is_running


def test_without_a_terminal_the_command_says_what_to_use(capsys):
    with pytest.raises(SystemExit, match="2"):
        main(["tui"])
    assert "needs a terminal" in capsys.readouterr().err


def test_history_charts_the_first_few_series_and_only_in_a_table(tmp_path, capsys):
    store(tmp_path, [result(f"net{i}", commit, 5 + i) for i in range(6) for commit in COMMITS])
    for format, charts in (("table", 4), ("markdown", 0)):
        with pytest.raises(SystemExit, match="0"):
            main(["history", "net", "--db", str(tmp_path / "perf.db"), "--format", format])
        assert capsys.readouterr().out.count("└") == charts
