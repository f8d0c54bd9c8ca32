"""Every sample gives the same results in each form that logs really come in."""

import bz2
import gzip
import lzma
import os
import re
import subprocess
import sys
import tarfile

import pytest
import zstandard
from logs import proof_point, steps, tarred, zipped
from parsing import EVERY_SAMPLE, SAMPLES, parse_text

from perfdb.api.internal import Workbench

ENCODINGS = {
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "byte-order mark": lambda text: text.encode("utf-8-sig"),
    "UTF-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "big-endian UTF-16": lambda text: f"\ufeff{text}".encode("utf-16-be"),
    "NULs": lambda text: ("\0" * 64 + text.replace("\n", "\n\0\0", 2)).encode(),
    "colour": lambda text: re.sub(r"(?m)^.+$", "\x1b[1;32m\\g<0>\x1b[0m", text).encode(),
}
PREFIXES = {
    "GitHub Actions": "2026-03-01T10:00:00.1234567Z ",
    "Jenkins": "[2026-03-01T10:00:00.123Z] ",
    "Compose": "trainer-1  | ",
    "Slurm": " 0: ",
    "MPI": "[1,0]<stdout>:",
    "Open MPI 5": "[prterun-node01-123@1,0]<stdout>: ",
    "MPICH": "[0] ",
    "pdsh": "node01: ",
    "kubectl": "[pod/bench-7d9f/main] ",
    "Jenkins' clock": "10:00:01  ",
    "Jenkins around pdsh around MPICH": "10:00:01  gpu-01: [0] ",
    "torchrun": "[rank0]:",
    "logging": "INFO:root:",
    "logging with a time": "2026-03-01 10:00:00,123 - bench - INFO - ",
    "CI around Compose": "2026-03-01T10:00:00.1234567Z web_1 | ",
}
DISTURBANCES = {
    "stray bytes": lambda data: b"\xff\x9d\x80 \xc3\n" + data,
    "progress bar": lambda data: (
        b" 10%|#   | 1/10 [00:01<00:09, 3.5it/s]\r100%|####| 10/10 [00:03<00:00, 3.1it/s]\r" + data
    ),
}
DOCUMENTS = (".json", ".yaml", ".yml", ".js", ".csv", ".xml", ".md")
LOGS = [sample for sample in EVERY_SAMPLE if not sample.endswith(DOCUMENTS) or "dllogger" in sample]


def outcome(content, sample):
    parsed = parse_text(content, sample.partition("/")[2])
    results = [[(r.metric, repr(r.value), r.unit, len(r.samples)) for r in run.results] for run in parsed.runs]
    return (
        parsed.format,
        [(run.benchmark, run.params, run.hardware, run.status) for run in parsed.runs],
        results,
        parsed.plans,
    )


def clean(sample):
    return (SAMPLES / sample).read_bytes().decode().replace("\r\n", "\n")


@pytest.mark.parametrize("sample", EVERY_SAMPLE)
def test_encoding_and_colour_change_nothing(sample):
    text = clean(sample)
    expected = outcome(text, sample)
    assert [name for name, form in ENCODINGS.items() if outcome(form(text), sample) != expected] == []


@pytest.mark.parametrize("sample", LOGS)
def test_prefixes_stray_bytes_and_progress_bars_change_nothing(sample):
    text = clean(sample)
    forms = {name: "".join(prefix + line for line in re.findall(".*\n|.+", text)) for name, prefix in PREFIXES.items()}
    if text.count("\n") < 2:  # One line cannot show that `[0] ` is not its own.
        forms = {name: form for name, form in forms.items() if not PREFIXES[name].endswith(("[0] ", "node01: "))}
    forms |= {name: disturb(text.encode()) for name, disturb in DISTURBANCES.items()}
    expected = outcome(text, sample)
    assert [name for name, form in forms.items() if outcome(form, sample) != expected] == []


PACKINGS = {
    "abc1234/net.log.gz": gzip.compress,
    "abc1234/net.log.zst": zstandard.compress,
    "abc1234/net.log.xz": lzma.compress,
    "abc1234/net.log.bz2": bz2.compress,
    "abc1234/net.log": gzip.compress,
    "night.tar": lambda data: tarred({"abc1234/net.log": data}),
    "night.tgz": lambda data: tarred({"./abc1234/net.log": data}, "w:gz"),
    "night.tar.zst": lambda data: zstandard.compress(tarred({"abc1234/net.log.gz": gzip.compress(data)})),
    "night.zip": lambda data: zipped({"inner.tar": tarred({"abc1234/net.log": data})}),
}


@pytest.mark.parametrize("name", PACKINGS)
def test_a_packed_log_is_the_same_run_as_the_plain_one(db, write, name):
    write(f"packed/{name}", PACKINGS[name](steps(10, 20).encode())), write("plain/abc1234/net.log", steps(10, 20))
    db.ingest("packed")
    assert [(found["benchmark"], found["commit"], found["value"]) for found in db.export()] == [("net", "abc1234", 15)]
    assert db.ingest("packed", "plain").added == 0


def test_an_archive_brings_its_own_settings_and_writes_nothing_outside(db, write, folder):
    files = {"perfdb.yaml": b"context: {hardware: box}", "../../escaped.log": steps(10).encode()}
    write("in/night.tar", tarred(files))
    db.ingest("in")
    assert [found["hardware"] for found in db.export()] == ["box"]
    assert not list(folder.parent.glob("**/escaped.log"))


def test_a_damaged_archive_is_named_and_its_whole_files_are_stored(db, write):
    write("night.tar", tarred({"a.log": steps(10).encode(), "b.log": steps(*range(900)).encode()})[:9000])
    summary = db.ingest("night.tar")
    assert (summary.added, [notice.path for notice in summary.unreadable]) == (1, ["night.tar"])


def test_a_link_in_a_tar_is_read_as_in_a_folder(db, write, folder):
    log = write("logs/A10/net.log", steps(10))
    for device in ("T4", "L4", "H100"):
        (folder / "logs" / device).mkdir()
    (folder / "logs/T4/net.log").hardlink_to(log), (folder / "logs/L4/net.log").symlink_to("../T4/net.log")
    (folder / "logs/H100/net.log").symlink_to(write("outside.log", steps(20)))
    with tarfile.open("night.tar", "w") as archive:
        archive.add("logs")
    db.ingest("night.tar")
    assert sorted((found["hardware"], found["value"]) for found in db.export()) == [("A10", 10), ("L4", 10), ("T4", 10)]


@pytest.mark.parametrize("pattern", ["", "logs/{commit}/{hardware}/{benchmark}.log", "{commit}.tar.gz/**/*.log"])
@pytest.mark.parametrize("member", ["A10/net.log", "v1.2/A10/net.log"])
def test_an_archives_ending_is_no_part_of_a_commit(db, write, pattern, member):
    write("perfdb.yaml", f"context: ['{pattern}']" if pattern else "")
    write("logs/v1.2.tar.gz", tarred({member: steps(10).encode()}, "w:gz"))
    db.ingest("logs")
    assert [(found["commit"], found["hardware"]) for found in db.export()] == [("v1.2", "A10")]


@pytest.mark.parametrize("compress", [gzip.compress, lzma.compress, zstandard.compress])
def test_a_cut_compressed_log_keeps_what_it_measured_and_is_completed_later(db, write, compress):
    packed = compress(steps(*range(1, 20_001)).encode())
    write("net.log.z", packed[: len(packed) // 2])
    summary = db.ingest("net.log.z")
    assert (summary.added, summary.unreadable, "cut off" in summary.warnings[0].message) == (1, [], True)
    write("net.log.z", packed)
    db.ingest("net.log.z")
    assert [(found["status"], found["value"]) for found in db.export()] == [("ok", 10_000.5)]


def test_a_gzip_that_lacks_only_its_trailer_loses_nothing(db, write):
    write("net.log.gz", gzip.compress(proof_point().encode())[:-8])
    assert db.ingest("net.log.gz").results == 8


def test_a_gzip_that_is_damaged_or_cut_before_any_result_is_unreadable(db, write):
    packed = gzip.compress(steps(10).encode())
    write("in/a.log.gz", packed[:14]), write("in/b.log.gz", packed[:-8] + bytes(8))
    assert len(db.ingest("in").unreadable) == 2


def test_standard_input_is_read(db):
    command = [sys.executable, "-m", "perfdb", "ingest", "-", "--commit", "v1"]
    subprocess.run(command, input=gzip.compress(proof_point().encode()), check=True, capture_output=True)
    assert len(list(db.export("commit=v1"))) == 8


def test_binaries_pipes_and_link_loops_are_passed_over(db, write, folder):
    write("logs/a.log", steps(10)), write("logs/model.pt", zipped({"data.log": steps(20)}))
    with write("logs/weights.bin", bytes(range(256)) * 32).open("r+b") as sparse:
        sparse.truncate(2**40)  # Reading it through would never end.
    os.mkfifo(folder / "logs/pipe")
    (folder / "logs/loop").symlink_to(folder / "logs"), (folder / "logs/self").symlink_to("self")
    summary = db.ingest("logs")
    assert (summary.added, summary.unreadable) == (1, [])


def test_a_watch_follows_a_log_as_it_is_written(db, write):
    log = proof_point()
    write("logs/a.log", log[:90])
    looks = Workbench(db).watch("logs", interval=0)
    assert (next(looks).added, next(looks).files) == (1, 0)
    write("logs/a.log", log), write("logs/b.log", steps(10))
    next(looks)
    assert [found["status"] for found in db.export()] == ["ok"] * 9
