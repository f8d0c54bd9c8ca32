"""Plans last only as long as a harness file declares them."""

import shutil

from logs import row

SPEC = "net:\n  cmd: python3 net.py {batch_size}\n  parameters:\n    batch_size: 1,2,4,8\n"
SHORTER = SPEC.replace(",4,8", "")


def planned(db):
    return len(db.coverage().rows)


def test_a_file_that_declares_nothing_any_more_loses_its_plans_until_it_does_again(each_engine, db, write):
    db.ingest(write("zoo/benchmarks.yml", SPEC))
    write("zoo/benchmarks.yml", "# Nothing this week.\n")
    assert ("Would drop its 4 plans" in db.ingest("zoo", dry_run=True).warnings[0].message, planned(db)) == (True, 4)
    assert ("Dropped its 4 plans" in db.ingest("zoo").warnings[0].message, planned(db)) == (True, 0)
    db.ingest(write("zoo/benchmarks.yml", SPEC))
    assert planned(db) == 4


def test_a_file_that_cannot_be_read_keeps_its_plans(db, write):
    db.ingest(write("benchmarks.yml", SPEC))
    assert (len(db.ingest(write("benchmarks.yml", f"{SPEC}  env: [\n")).unreadable), planned(db)) == (1, 4)


def test_a_moved_file_takes_its_plans_along(db, write, folder):
    db.ingest(write("old/benchmarks.yml", SPEC))
    shutil.move(folder / "old", folder / "new")
    db.ingest("new")
    assert {one.source for one in db.coverage().rows} == {"new/benchmarks.yml"}
    shutil.move(folder / "new", folder / "newer")
    db.ingest(write("newer/benchmarks.yml", SHORTER))
    assert planned(db) == 2


def test_a_file_that_is_only_out_of_reach_keeps_its_plans(db, write, folder):
    db.ingest(write("theirs/benchmarks.yml", SPEC))
    shutil.rmtree(folder / "theirs")
    db.ingest(write("ours/benchmarks.yml", "other:\n  cmd: python3 other.py\n"))
    assert planned(db) == 5


def test_rm_takes_the_plans_of_the_files_that_it_names(each_engine, db, write):
    db.ingest(write("zoo/benchmarks.yml", SPEC), write("rows.jsonl", [row()]))
    assert [db.rm(where).plans for where in ("net", "source:zoo/ batch_size=1", "source:other/")] == [0, 0, 0]
    assert (db.rm("source:zoo/", dry_run=True).plans, planned(db)) == (4, 4)
    assert (db.rm("source:zoo/").notes, planned(db)) == (["Removed 4 plans of 1 harness file."], 0)
    assert db.ingest("zoo").plans == 4
