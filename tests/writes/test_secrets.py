"""Credentials reach no database, and masking them changes no run."""

from pathlib import Path

import pytest
import zstandard
from logs import row, steps

import perfdb
from perfdb.api.internal import Workbench
from perfdb.queries.browse.show import source_lines
from perfdb.store.store import Store

TOKEN = "hf_" + "Zq3x" * 9
EXPORT = f"export HF_TOKEN={TOKEN}\n"


def ids(db):
    return sorted(one["run"] for one in db.export())


def leaks(db):
    """Whether the token is in the database's files, or in what they keep compressed."""
    store = Store(db.name)
    with store.reading() as reader:
        chunks = [bytes(data) for (data,) in reader.connection.rows("SELECT data FROM chunks")]
    store.close()
    unpacked = [zstandard.decompress(data) for data in chunks if data.startswith(zstandard.FRAME_HEADER)]
    files = [file.read_bytes() for file in Path(db.name).parent.glob(f"{Path(db.name).name}*")]
    return any(TOKEN.encode() in data for data in unpacked + files)


@pytest.fixture
def old(write, monkeypatch):
    """A database with the token in a copy, in an edit and in a removed file, as releases before masking left it."""
    write("a.log", EXPORT + steps(10, 20)), write("gone.log", EXPORT + steps(1))
    write("rows.jsonl", [row(1, note=TOKEN), row(2), row(3)])
    with perfdb.open("old.db") as database:
        with monkeypatch.context() as patch:
            patch.setattr("perfdb.ingest.files.identity.masked_bytes", bytes)
            database.ingest("a.log", "gone.log", "rows.jsonl", commit="v1")
        database.edit("benchmark=a", {"env.command": f"login {TOKEN}"})
        database.rm("gone"), database.rm("value=2")
        assert leaks(database)
        yield database


def test_a_masked_log_has_the_same_ids_and_lines_and_is_still_recognised(db, old, write):
    db.ingest("a.log")
    (id,) = ids(db)
    assert (id in ids(old), leaks(db), db.doctor().faults) == (True, False, [])
    assert db.show(id).lines[3] == steps(10, 20).splitlines()[1]
    assert (db.reingest().updated, ids(db)) == (0, [id])
    write("same.log", EXPORT + steps(10, 20)), write("shorter.log", EXPORT + steps(10))
    assert db.ingest("a.log", "same.log", "shorter.log").added == 0
    assert db.ingest(write("a.log", EXPORT + steps(10, 20, 30))).updated == 1
    assert ([one["samples"] for one in db.export()], leaks(db)) == ([[10, 20, 30]], False)


def test_reingest_cleans_an_old_database_and_keeps_its_ids_and_removals(old):
    before = ids(old)
    for _ in range(2):
        old.reingest()
        assert (ids(old), leaks(old), old.doctor().faults) == (before, False, [])


def test_an_old_copy_is_shown_masked_before_any_reingest(old):
    detail = old.show("benchmark=a")
    ((_, line), *_) = source_lines(old._project, detail.source, 1, 1)
    assert line == f"export HF_TOKEN={'*' * len(TOKEN)}"


def test_merge_masks_what_it_takes_from_an_old_database(db, old):
    db.merge("old.db")
    assert not leaks(db)
    with perfdb.open("third.db") as third:
        third.merge(db.name), third.reingest()
        assert (ids(third), third.doctor().faults, third.merge("old.db").added) == (ids(old), [], 0)


def test_a_token_that_lies_across_two_chunks_is_masked(db, write, monkeypatch):
    monkeypatch.setattr("perfdb.ingest.document._BLOCK_BYTES", 4096)
    db.ingest(write("a.log", "#" * 4065 + "\n" + EXPORT + steps(10)))
    lines = Workbench(db).log_lines(db.show(*ids(db)).source)
    assert f"HF_TOKEN={'*' * len(TOKEN)}" in str(lines)
