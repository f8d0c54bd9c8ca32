"""A few pictures of the layout. After a change that is meant: pytest tests/tui/test_layout.py --snapshot-update"""

import pytest
from dashboard_user import User

from perfdb.tui.app import Dashboard


@pytest.mark.parametrize("keys", ["3 a", "4", "2 G s"], ids=["diff", "hardware", "scaling"])
def test_layout_at_80_by_24(nightly, snap_compare, keys):
    async def go_there(pilot):
        await User(pilot).settle()
        await User(pilot).press(*keys.split())

    assert snap_compare(Dashboard(nightly, braille=False), terminal_size=(80, 24), run_before=go_there)
