from dashboard_user import dashboard, driven
from traces import NET, host_trace, op, slower


@driven
async def test_one_key_leads_from_a_worse_row_to_its_cause_and_the_arrows_walk_the_tree(db, write):
    for version, ops, level in (("v1.0", NET, 10), ("v1.1", (*slower(), op("[/bold]", 200, "fc2")), 16)):
        rows = [{"benchmark": "oak", "metric": "latency", "unit": "ms", "value": level + n / 99} for n in range(6)]
        write(f"logs/{version}/oak.jsonl", rows), write(f"logs/{version}/oak.json", host_trace(ops))
    db.ingest("logs")
    async with dashboard(size=(80, 24), span="v1.0..v1.1") as user:
        await user.press("w")
        assert "Above all: aten::addmm in fc1 (slower ×2.00)" in user.text
        assert user.cursor_row.split()[1:7] == ["▲", "aten::addmm", "0.400", "0.800", "+0.400", "67%"]
        await user.press("left")
        assert "▾ fc1" in user.cursor_row
        await user.press("left")
        assert "▸ fc1" in user.cursor_row
        await user.press("down", "right", "right")
        assert "[/bold]" in user.cursor_row
        await user.press("N", "n")
        assert "aten::addmm" in user.cursor_row


@driven
async def test_a_change_without_profiles_says_how_to_get_them(nightly):
    async with dashboard(where="alder hw:h100") as user:
        await user.press("w")
        assert "has no profile at v7 or v8" in user.text
