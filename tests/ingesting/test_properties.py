"""Seeded property tests over the samples of every format."""

import json
import random
import re
import shutil
from contextlib import suppress

import pytest
from parsing import EVERY_SAMPLE, SAMPLES, parse_text

import perfdb
from perfdb.errors import ReadError
from perfdb.report.json_csv import json_line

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
