from comparing import store
from dashboard_user import dashboard, driven
from fleet import fleet


@driven
async def test_nodes_leads_from_the_slow_machine_to_its_series_and_their_history(db, write):
    store(db, write, fleet("v1", {"node03": 0.9}))
    async with dashboard(size=(80, 24)) as user:
        await user.press("7")
        assert "8 machines · 1 worse · L4" in user.text
        assert "worse node03" in user.cursor_row
        await user.press("enter", "y")
        assert "stands out" in user.cursor_row
        assert user.app.clipboard == "perfdb nodes --where 'host=node03 hardware=L4' --all"
        await user.press("enter")
        assert "History" in user.text
        assert "node00, node01" in user.text
