"""What `changes` and `history` make of an accepted regression."""

import pytest
from logs import row

WOBBLE = (1, 1.002, 0.998, 1.001, 0.999)


def measure(db, write, levels, benchmark="slowed"):
    rows = [
        row(level * wobble * WOBBLE[number % 5], benchmark=benchmark, commit=commit)
        for number, (commit, level) in enumerate(levels.items())
        for wobble in WOBBLE
    ]
    db.ingest(write(f"{benchmark}-{next(iter(levels))}.jsonl", rows))


def labelled(*levels):
    return {f"v{number}": level for number, level in enumerate(levels, 1)}


def reasons(db, where="is:worse"):
    return [(one["benchmark"], one["commit"], one["accepted"]) for one in db.changes(where).records()]


@pytest.mark.parametrize("span", ["v6..v7", "v2..v11"])
def test_an_accepted_step_ranks_last_with_its_reason_until_that_is_withdrawn(db, write, cli, span):
    measure(db, write, labelled(*[1] * 6, *[2] * 6), "meant")
    measure(db, write, labelled(*[1] * 6, *[1.5] * 6))
    db.accept(span, reason="wider layers", where="meant")
    assert reasons(db) == [("slowed", "v7", None), ("meant", "v7", "wider layers")]
    assert reasons(db, "is:worse -is:accepted") == [("slowed", "v7", None)]
    assert [one["benchmark"] for one in db.compare(span, where="is:accepted").records()] == ["meant"]
    assert "1 worse · 1 accepted" in cli("changes").out
    assert "accepted: wider layers" in cli("history", "meant").out
    db.accept(span, where="meant", undo=True)
    assert reasons(db) == [("meant", "v7", None), ("slowed", "v7", None)]


@pytest.mark.parametrize(("span", "commit"), [("v6..v7", "v7"), ("v18..v19", "v19")])
def test_accepting_one_step_does_not_cover_another_to_the_same_level(db, write, span, commit):
    measure(db, write, labelled(*[1] * 6, *[2] * 6, *[1] * 6, *[2] * 6))
    db.accept(span, reason="meant")
    assert len(reasons(db)) == 2
    assert reasons(db, "is:accepted") == [("slowed", commit, "meant")]


@pytest.mark.parametrize(("merged_level", "reason"), [(2, "meant"), (3, None)])
def test_what_was_accepted_on_a_branch_covers_its_merge_unless_that_is_worse_still(
    db, write, git, merged_level, reason
):
    measure(db, write, {git.commit(): 1 for _ in range(6)})
    git("checkout", "-b", "wider")
    measure(db, write, {git.commit("Widen the layers"): 2})
    db.accept("main...wider", reason="meant")
    git("checkout", "main")
    git("merge", "--no-ff", "--no-edit", "wider")
    merge = git("rev-parse", "HEAD").strip()
    measure(db, write, dict.fromkeys([merge, *(git.commit() for _ in range(5))], merged_level))
    assert reasons(db) == [("slowed", merge, reason)]
