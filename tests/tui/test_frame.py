import asyncio
import shlex
import sqlite3
import threading
from pathlib import Path

import pytest
from dashboard_user import User, dashboard, driven

import perfdb
from perfdb.api.database import Database
from perfdb.tui.app import Dashboard


def has_braille(text):
    return any("\u2800" < letter <= "\u28ff" for letter in text)


@driven
async def test_the_filter_is_kept_across_views_and_a_bad_term_keeps_the_rows(nightly):
    async with dashboard() as user:
        await user.filter("birch")
        await user.press("2")
        assert "1 of 7 series" in user.text
        await user.filter(" hardwear:x")
        assert "Did you mean hardware?" in user.text
        assert "birch" in user.cursor_row
        await user.press("escape")
        assert "alder" in user.text


@driven
async def test_keys_that_arrive_in_one_burst_go_where_they_were_meant(nightly):
    async with dashboard() as user:
        for key in ("2", "slash", *"cedar", "enter"):
            user.app.simulate_key(key)
        await user.settle()
        assert "/ cedar" in user.lines
        assert "3 of 7 series" in user.text


@driven
async def test_tab_completes_keys_and_values_and_f_counts_them(nightly):
    async with dashboard() as user:
        await user.press("2", "slash")
        await user.type("-cedar har")
        await user.press("tab")
        assert "tab H100 L4" in user.text
        await user.press("tab", "tab", "enter")
        assert "/ -cedar hardware:L4" in user.lines
        assert "1 of 7 series" in user.text
        await user.press("escape", "F")
        await user.choose("bench")
        assert "birch 1" in user.text
        await user.choose("ced")
        assert "/ benchmark=cedar" in user.lines
        assert "3 of 7 series" in user.text


@driven
async def test_new_results_appear_and_the_cursor_marks_scroll_and_filter_stay(db, write):
    def rows(names):
        return [{"benchmark": name, "metric": "latency", "unit": "ms", "value": 2} for name in names]

    db.ingest(write("a.jsonl", rows(f"net{n:02}" for n in range(60))))
    async with dashboard(where="net") as user:
        await user.press("G", "k", "k", "space")
        before = user.lines.index(user.cursor_row)
        db.ingest(write("b.jsonl", rows(["a_net", "other"])))
        await user.poll()
        assert "+2 results" in user.lines[0]
        assert "61 of 62 series" in user.text
        assert user.lines[before].startswith("▌●net57")


@driven
async def test_views_that_were_filled_ahead_are_whole_and_follow_a_later_filter(nightly, monkeypatch):
    monkeypatch.setattr("perfdb.tui.screen.live.LARGE", 1)
    async with dashboard() as user:
        await user.until(lambda: len(user.app.main.numbered) == 5)
        assert "✗ worse ×2" in user.cursor_row
        await user.press("2")
        assert "cedar b4" in user.text
        await user.filter("birch")
        await user.press("4")
        assert user.cursor_row.startswith("▌ birch")


@driven
async def test_empty_views_say_why_and_a_database_may_come_and_go(db, write):
    async with dashboard() as user:
        assert "There is no database" in user.text
        db.ingest(write("a.jsonl", [{"benchmark": "alder", "metric": "latency", "unit": "ms", "value": 4}]))
        await user.poll()
        assert user.cursor_row.startswith("▌ alder")
        for view, reason in {"1": "too new to judge", "3": "results at two commits", "5": "No plans"}.items():
            await user.press(view)
            assert reason in user.text
        await user.press("2")
        await user.filter("adler")
        assert "No series matches adler. Did you mean alder?" in user.text
        Path(db.name).unlink()
        await user.poll()
        assert "! no database" in user.lines[0]
        assert "perfdb ingest logs/" in user.text


@driven
async def test_a_locked_database_gives_a_message_until_it_is_free(nightly, monkeypatch):
    monkeypatch.setattr("perfdb.store.engines.sqlite._READER_PATIENCE", 0.01)
    nightly.close()
    holder = sqlite3.connect(nightly.name, isolation_level=None)
    holder.execute("PRAGMA journal_mode = DELETE")
    async with dashboard() as user:
        holder.execute("BEGIN EXCLUSIVE")
        await user.poll()
        assert "holds it locked" in user.text
        holder.close()
        await user.poll()
        assert "✗ worse" in user.cursor_row


@driven
async def test_a_small_terminal_keeps_verdict_name_and_change_and_a_tiny_one_says_so(db, write):
    name = "a_benchmark_with_a_very_long_name_indeed"
    row = {"benchmark": name, "hardware": "H100", "metric": "latency", "unit": "ms"}
    db.ingest(write("a.jsonl", [row | {"commit": "v1", "value": 10}, row | {"commit": "v2", "value": 20}]))
    async with dashboard(size=(60, 16), span="v1..v2") as user:
        assert all(part in user.cursor_row for part in ("worse", "a_bench", "…", "indeed", "+100.0%"))
        await user.pilot.resize_terminal(50, 12)
        assert "needs 60 columns" in user.text
        await user.pilot.resize_terminal(120, 36)
        await user.settle()
        assert f"{name} H100 latency 10.00 → 20.00 ms +100.0% 1+1" in user.cursor_row


@driven
async def test_the_mouse_picks_views_rows_points_and_keys(nightly):
    async with dashboard() as user:
        await user.click("2 Browse")
        await user.click("birch", times=2)
        await user.click("v1 ")
        await user.click("n Next change")
        assert "◆ v6" in user.text
        await user.click("┬")
        assert "◆ v1 · 90.00 ms" in user.text


@driven
async def test_the_palette_runs_commands_and_the_look_is_kept_for_next_time(nightly):
    async with dashboard(size=(80, 24)) as user:
        assert has_braille(user.text)
        await user.press("colon")
        await user.choose("braille")
        await user.press("t", "question_mark")
        assert "o Unfold or fold the series that moved with this one" in user.text
    async with dashboard() as user:
        assert not user.app.current_theme.dark
        assert not has_braille(user.text)
        assert "·····" in user.text


@pytest.mark.parametrize("keys", ["", "2", "3", "4", "6", "enter", "enter enter", "2 G s"])
@driven
async def test_the_copied_command_prints_what_the_view_exports(nightly, cli, folder, keys):
    async with dashboard(where="hw:h100") as user:
        await user.press(*keys.split(), "y", "e")
        await user.choose("view.json")
        command = shlex.split(user.app.clipboard)
    assert cli(*command[1:], "--format", "json").out == (folder / "view.json").read_text()


def test_without_a_terminal_the_command_says_what_to_use(cli):
    refused = cli("tui")
    assert refused.code == 2
    assert "needs a terminal" in refused.err


@driven
async def test_a_change_to_the_settings_applies_at_once_and_a_mistake_in_them_is_told(nightly, write):
    async with dashboard(where="birch") as user:
        assert "better" in user.cursor_row
        write("perfdb.yaml", "directions: {latency: higher}")
        await user.poll()
        assert "worse" in user.cursor_row
        write("perfdb.yaml", "direction: {latency: higher}")
        await user.poll()
        assert "Did you mean directions?" in user.text
        write("perfdb.yaml", "")
        await user.poll()
        assert "better" in user.cursor_row


@driven
async def test_params_that_most_rows_share_make_room_for_those_that_tell_them_apart(db):
    for size in (1, 4, 16):
        db.add("net", "latency", [size], unit="ms", params={"batch_size": size, "mode": "infer", "seq_len": 64})
    db.add("net", "latency", [3], unit="ms")
    async with dashboard() as user:
        assert "net b16 16.00 ms" in user.text


@driven
async def test_the_first_search_for_changes_goes_on_behind_another_view(nightly, monkeypatch):
    searches, release, search = [], threading.Event(), Database.changes

    def slow_search(database, *arguments, progress, **options):
        searches.append(arguments)
        while not release.wait(0.01):
            progress(1, 4, "")
        return search(database, *arguments, progress=progress, **options)

    async def shown(text):
        while text not in user.text:
            await asyncio.sleep(0.02)

    monkeypatch.setattr(Database, "changes", slow_search)
    with perfdb.open() as database:
        async with Dashboard(database).run_test(size=(130, 30)) as pilot:
            user = User(pilot)
            await shown("25% of 4 series. Meanwhile, press 2")
            user.app.simulate_key("2")
            await shown("alder")
            release.set()
            await user.settle()
            await user.press("1")
            assert "verdict" in user.text
            assert len(searches) == 1
