"""Two accounts of one run join to the same run, in either order and however often."""

import random
from dataclasses import replace

import pytest

from perfdb.records import Commit, Origin, Result, Run
from perfdb.writes.upsert.join import RunAccount, joined, same_content

ORIGINS = [Origin.FILE, Origin.FLAG, Origin.SETTINGS, Origin.PATH]


def account(rng, number):
    metrics = rng.sample(["latency", "loss", "power"], rng.randint(1, 3))
    run = Run(
        [Result(metric, len(metric), label=metric) for metric in metrics],
        benchmark=rng.choice(["bert", "gpt"]),
        params={key: rng.randint(1, 2) for key in ("batch_size", "seq_len") if rng.random() < 0.5},
        hardware=rng.choice([None, "GPU", "A10", "A100"]),
        commit=rng.choice([None, Commit("v1"), Commit("v2")]),
        time=rng.choice([None, 1.0, 2.0]),
        env=rng.choice([{}, {"torch": "2.5"}, {"torch": "2.6", "cuda": "12"}]),
        failure=rng.choice([None, None, "cut off", "crashed"]),
        excluded=rng.choice([None, "hot", "noisy"]),
        exported_from=rng.choice([None, None, "a.log"]),
        id="0" * 16,
    )
    keys = ["benchmark", *run.params, *(key for key in ("hardware", "commit") if getattr(run, key))]
    origins = {key: origin for key in keys if (origin := rng.choice(ORIGINS)) != Origin.FILE}
    return RunAccount(replace(run, origins=origins), number, True, f"{number}.log")


@pytest.mark.parametrize("seed", range(4))
def test_joining_is_idempotent_and_blind_to_order(seed):
    rng = random.Random(seed)
    for _ in range(100):
        one, other = account(rng, 1), account(rng, 2)
        both = joined(one, other)
        assert same_content(joined(one, one).run, one.run)
        for again in (joined(other, one), joined(both, one), joined(both, other), joined(both, both)):
            assert (same_content(again.run, both.run), again.source_id) == (True, both.source_id), (one, other)
