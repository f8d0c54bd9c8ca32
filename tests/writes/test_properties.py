"""Seeded property tests: over the samples of every format, and over sequences of exports, renames and merges."""

import json
import random
import re
import shutil
from contextlib import suppress

import pytest
from logs import row, steps
from parsing import EVERY_SAMPLE, SAMPLES, parse_text

import perfdb
from perfdb.errors import ReadError
from perfdb.report.renderers.json_csv import json_line

JUNK = [b"NaN", b"-", b"1e999", b"null", b"[]", b"{}", b'"x"', b"0", b"\n", b"\xff", b",", b"|", b"true", b"9" * 400]


def mangled(data, rng):
    kind = rng.randrange(5)
    if kind == 0:
        return data[: rng.randrange(len(data))]
    if kind == 1:
        lines = data.splitlines(keepends=True)
        lines[rng.randrange(len(lines))] = rng.choice([b"", *lines])
        return b"".join(lines)
    pieces = list(re.finditer(rb'-?\d[\d.]*|"[^"\n]*"' if kind < 4 else rb".", data)) or list(re.finditer(rb".", data))
    piece = rng.choice(pieces)
    return data[: piece.start()] + rng.choice(JUNK) + data[piece.end() :]


@pytest.mark.parametrize("sample", EVERY_SAMPLE)
def test_no_cut_or_mangled_sample_crashes_a_parser(sample):
    data, rng = (SAMPLES / sample).read_bytes(), random.Random(sample)
    for _ in range(30):
        with suppress(ReadError):
            runs = parse_text(mangled(data, rng), sample.partition("/")[2]).runs
            assert all(isinstance(result.value, float) for run in runs for result in run.results)


def exported(database, *, without=()):
    return sorted(json_line({key: row[key] for key in row if key not in without}) for row in database.export())


@pytest.mark.parametrize("seed", range(3))
def test_ingest_is_idempotent_and_blind_to_order(write, seed):
    rng, paths = random.Random(seed), []
    for sample in rng.sample(EVERY_SAMPLE, 15):
        lines = (SAMPLES / sample).read_bytes().splitlines(keepends=True)
        for place, length in (("copy1", len(lines)), ("copy2", len(lines)), ("copy3", rng.randrange(len(lines)))):
            paths.append(write(f"{place}/{sample}", b"".join(lines[:length])))
    outcomes = []
    for name in ("one.db", "other.db"):
        with perfdb.open(name) as database:
            for path in rng.sample(paths, len(paths)):
                database.ingest(path)
            once = exported(database)
            assert database.ingest(*paths).added == 0
            assert exported(database) == once
            outcomes.append(exported(database, without=("source",)))
    assert outcomes[0] == outcomes[1]


def test_export_then_ingest_loses_nothing_of_any_sample(db, write, folder):
    shutil.copytree(SAMPLES, folder / "logs")
    db.ingest("logs")
    write("all.jsonl", [json.loads(line) for line in map(json_line, db.export())])
    with perfdb.open("copy.db") as copy:
        assert not copy.ingest("all.jsonl").warnings
        assert exported(copy) == exported(db)
    assert db.ingest("all.jsonl").added == 0


def export_to(write, path, database, where=""):
    return write(path, [json.loads(json_line(one)) for one in database.export(where)])


@pytest.mark.parametrize("seed", [*range(11), 71])
def test_filtered_exports_and_their_log_give_each_result_once_however_they_meet(db, write, seed):
    rng, metrics = random.Random(seed), ["latency", "loss", "power"]
    rows = [row(rng.random(), benchmark=name, metric=metric) for name in "abc" for metric in metrics]
    log = write("rows.jsonl", rows)
    db.ingest(log, commit="v1")
    db.exclude("benchmark=b", "hot")
    whole = exported(db)
    filters = [f"metric={metric}" for metric in metrics] + ["-metric=loss", "value>0.5", "benchmark=a metric=loss"]
    files = [export_to(write, f"part{number}.jsonl", db, where) for number, where in enumerate(filters)]
    summary = db.ingest(files)
    assert (summary.added, summary.updated, exported(db)) == (0, 0, whole)

    files += [log] * rng.randrange(2)
    with perfdb.open("a.db") as a, perfdb.open("b.db") as b:
        for file in rng.sample(files, len(files)):
            rng.choice([a, b]).ingest(file)
        a.add("other", "latency", 1), b.add("other", "latency", 1)
        a.merge("b.db"), b.merge("a.db")
        for database in (a, b):
            database.rm("other")
            assert exported(database) == whole
            database.reingest()
            assert exported(database) == whole


@pytest.mark.parametrize("seed", range(20))
def test_a_copy_equals_its_source_and_merges_agree_whatever_was_renamed(write, seed):
    rng, names = random.Random(seed), {"benchmark": ["bert", "gpt", "vit"], "hardware": ["A10", "L4", "T4"]}
    with perfdb.open("a.db") as a, perfdb.open("b.db") as b:
        for step in range(20):
            database, key = (a, b)[step] if step < 2 else rng.choice([a, a, b]), rng.choice(list(names))
            old, new = rng.sample(names[key], 2)
            action = "ingest" if step < 2 else rng.choice(["ingest"] * 3 + ["rename"] * 3 + ["once", "undo", "merge"])
            if action == "ingest":
                log = write(f"{step}/{rng.choice(names['benchmark'])}.log", steps(step + 1))
                for target in {database, rng.choice([database, a, b])}:
                    target.ingest(log, hardware=names["hardware"][step % 3])
            elif action == "merge":
                database.merge(b.name if database is a else a.name)
            elif action == "undo":
                database.edit(f"{key}={old}", undo=True)
            else:
                database.edit(f"{key}={old}", {key: new}, once=action == "once")
        with perfdb.open("ab.db") as ab, perfdb.open("ba.db") as ba:
            ab.merge("a.db"), ba.merge("b.db")
            assert (exported(ab), exported(ba)) == (exported(a), exported(b))
            ab.merge("b.db"), ba.merge("a.db")
            joined = exported(ab)
            assert exported(ba) == joined
            assert ab.merge("a.db", "b.db", "ba.db").updated == ab.reingest().updated == 0
            ab.ingest(export_to(write, "all.jsonl", a))
            assert exported(ab) == joined
