import os
import random
import re

import pytest
from dashboard_user import dashboard, driven

NAMES = ("[/bold]", "a[fp16]:100:", "模型" * 30, "\x1b[31mred\x1b]0;title\x07", 'it\'s "x", y')
VALUES = (0, "NaN", "inf", 2, -3, 1.7e308, 5e-324, 2)
KEYS = [
    *["enter"] * 14, *["escape"] * 5, *"123456" * 2, *"jjjkgGhllnNodxacmbBvsLL0zFiuyXAtT",
    *["space", "tab", "plus", "minus", "slash", "colon", "question_mark", "pagedown", "right_square_bracket"],
]  # fmt: skip
"""All but those that quit, launch a process or write a file."""


@pytest.fixture
def awkward(db, write):
    rows = [
        {"benchmark": name, "hardware": device, "commit": f"[v{n}]", "time": 1_700_000_000 + n, "value": value}
        | {
            "metric": metric,
            "unit": unit,
            "samples": [value, *VALUES[:n]],
            "params": {"batch_size": 2**place, "[k]": name},
        }
        for place, name in enumerate(NAMES)
        for device, metric, unit in ((name, "throughput", "[u]/s"), (None, "[/m]", "s"))
        for n, value in enumerate(VALUES[place:] + VALUES[:place])
    ]
    rows.append({"benchmark": "one point", "metric": "loss", "value": 0})
    rows.append(
        {"benchmark": "[crash]", "commit": "[v7]", "metric": None, "status": "failed", "failure": "[/x] \x1b[2J"}
    )
    db.ingest(write("[logs]/odd.jsonl", rows), write("[logs]/[/i].txt", "nothing"))


@pytest.mark.parametrize("seed", range(int(os.environ.get("WALKS", 2))))
@driven
async def test_a_random_walk_of_keys_and_sizes_never_crashes(awkward, monkeypatch, seed):
    if seed % 2:
        monkeypatch.setenv("NO_COLOR", "1")
    chance = random.Random(seed)
    async with dashboard(size=(80, 24)) as user:
        await user.press("2")
        assert "[/bold]" in user.text
        assert ("[2 Browse]" in user.text) == bool(seed % 2)
        for key in chance.choices(KEYS, k=50):
            typing = type(user.app.focused).__name__ == "Input"
            if typing and chance.random() < 0.5:
                await user.type(chance.choice(["[", "a", "hw:", "is:worse", '"', "模", "batch>1"]))
            await user.press(chance.choice(["enter", "escape", "tab"]) if typing else key)
            if chance.random() < 0.06:
                await user.pilot.resize_terminal(chance.randint(20, 170), chance.randint(5, 50))
            assert "\x1b" not in user.text
        assert user.app.is_running


@driven
async def test_a_million_samples_keep_their_spike_and_a_log_axis_says_what_it_leaves_out(db, write):
    samples = [2.0] * 1_000_000
    samples[654_321], samples[7] = 50.0, 0.0
    db.ingest(write("long.jsonl", [{"benchmark": "long", "metric": "latency", "unit": "s", "samples": samples}]))
    async with dashboard(size=(140, 40)) as user:
        await user.press("enter", "enter")
        assert "1,000,000 samples" in user.text
        assert max(map(int, re.findall(r"(\d+) s ┤", user.text))) >= 40
        await user.press("L")
        assert "log axis, without 1 at or below zero" in user.text
