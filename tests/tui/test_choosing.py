"""Choosing a setup in the dashboard, on a small screen: the pivot and the frontier."""

import pytest
from dashboard_user import dashboard, driven


@pytest.fixture
def cards(db, write):
    write("perfdb.yaml", "prices: {L4: 0.72, H100: 3.60}")
    runs = [("L4", 1, 100, 10), ("L4", 8, 400, 20), ("H100", 1, 250, 4), ("H100", 8, 1000, 8)]
    rows = [
        {"benchmark": name, "hardware": card, "params": {"batch_size": size}, "env": {"driver": "570.1"}}
        | {"metric": metric, "value": value, "unit": unit}
        for name in ("elm", "fir")
        for card, size, speed, wait in runs
        for metric, value, unit in (("throughput", speed, "samples/s"), ("latency", wait, "ms"))
    ]
    db.ingest(write("cards.jsonl", rows))


@driven
async def test_keys_swap_and_choose_the_axes_of_the_pivot(cards):
    async with dashboard(size=(80, 24)) as user:
        await user.press("4", "x")
        assert (user.lines[2], user.cursor_row) == ("hardware elm fir", "▌ H100 b1 250.0 * 250.0 *")
        await user.press("c")
        await user.choose("batch")
        assert user.lines[2].endswith("b1 b8")
        await user.press("y")
        assert "--rows hardware --columns batch_size" in user.notices[-1]


@driven
async def test_the_frontier_starts_at_the_best_and_its_cursor_leads_to_the_run(cards):
    async with dashboard(size=(80, 24), where="latency<15ms") as user:
        await user.press("4", "f")
        assert "Best: H100 at b8" in user.text and "◆ H100 at b8" in user.text
        await user.press("right", "n", "left")
        assert "fir" in user.lines[1] and "◆ H100 at b1" in user.text
        await user.press("m")
        await user.choose("cost")
        assert "↑ cost, lower is better" in user.text
        await user.press("enter")
        assert "Frontier › Run" in user.text and "1,000 samples/s" in user.text
        assert "driver 570.1" in user.text
