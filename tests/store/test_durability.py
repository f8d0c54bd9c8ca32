"""Nothing is lost to other writers, a kill, a full disk or a network disk. With real processes."""

import os
import resource
import sqlite3
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import closing, suppress
from pathlib import Path

import pytest
from logs import row

import perfdb
from perfdb.api.internal import Workbench
from perfdb.store.engines.file_systems import kind_in
from perfdb.store.store import Store

PERFDB = [sys.executable, "-m", "perfdb"]
ROWS_A_FILE = 300


def write_files(write, count):
    for number in range(count):
        rows = [
            row(i + number / 1000, benchmark=f"net{number}", samples=[i + j / 7 for j in range(20)])
            for i in range(ROWS_A_FILE)
        ]
        write(f"logs/{number}.jsonl", rows)


def rows_by_file(database):
    return Counter(found["source"] for found in database.export())


def test_eight_first_writers_with_overlapping_files_all_succeed_with_no_duplicate(each_engine, db, write):
    write_files(write, 8)
    writers = [
        subprocess.Popen(
            [*PERFDB, "ingest", *(f"logs/{(i + j) % 8}.jsonl" for j in range(3))], stdout=subprocess.DEVNULL
        )
        for i in range(8)
    ]
    assert [writer.wait() for writer in writers] == [0] * 8
    assert list(rows_by_file(db).values()) == [ROWS_A_FILE] * 8
    assert not db.doctor().faults


def test_a_reader_is_not_blocked_by_a_writer_and_sees_none_of_its_work(each_engine, db):
    db.add("net", "latency", [1])
    with closing(Store(each_engine)) as other, other.writing() as writer:
        writer.remove_runs([header.run_number for page in writer.header_pages() for header in page])
        assert len(db.list().rows) == 1
    assert not db.list().rows


def test_a_kill_in_the_middle_leaves_whole_files_and_the_next_ingest_finishes(each_engine, db, write):
    write_files(write, 60)
    db.ingest("logs/0.jsonl")
    revision = Workbench(db).revision()
    # Short transactions, so that the kill lands after the first and inside a later one on a machine of any speed.
    script = (
        "from perfdb.intake import pipeline; pipeline._SECONDS_A_TRANSACTION = 0\n"
        "import perfdb; perfdb.open().ingest('logs')"
    )
    with subprocess.Popen([sys.executable, "-c", script]) as writer:
        while Workbench(db).revision() == revision and writer.poll() is None:
            time.sleep(0.002)
        writer.kill()
    assert set(rows_by_file(db).values()) == {ROWS_A_FILE}
    assert not db.doctor().faults
    db.ingest("logs")
    assert list(rows_by_file(db).values()) == [ROWS_A_FILE] * 60


def test_a_full_disk_leaves_whole_files_and_the_next_ingest_finishes(db, write):
    write_files(write, 20)
    db.ingest("logs/0.jsonl")
    db.close()
    done = subprocess.run(
        [*PERFDB, "ingest", "logs"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (600_000, 600_000)),
        text=True,
        capture_output=True,
    )
    assert (done.returncode, "is whole" in done.stderr, "Traceback" in done.stderr) == (2, True, False)
    assert set(rows_by_file(db).values()) == {ROWS_A_FILE}
    db.ingest("logs")
    assert list(rows_by_file(db).values()) == [ROWS_A_FILE] * 20


def test_the_mount_that_holds_a_path_tells_whether_it_is_on_a_network():
    table = (
        "/dev/a / ext4 rw 0 0\nfs:/x /my\\040home nfs4 rw 0 0\nmds /lus lustre rw 0 0\ntmpfs /lus/tmp tmpfs rw 0 0\n"
    )
    paths = ("/my home/p.db", "/lus/p.db", "/lus/tmp/p.db", "/lush/p.db")
    assert [kind_in(table, Path(path)) for path in paths] == ["nfs4", "lustre", None, None]


def test_a_database_on_a_network_gives_up_the_write_ahead_log_for_good(cli, monkeypatch):
    def journal():
        with closing(sqlite3.connect("perf.db")) as connection:
            return connection.execute("PRAGMA journal_mode").fetchone()[0]

    modes = []
    for file_system in ("", "lustre", ""):
        monkeypatch.setenv("PERFDB_NETWORK_FS", file_system)
        cli("add", "net", "latency", "1", "--db", "perf.db")
        modes.append(journal())
    assert modes == ["wal", "delete", "delete"]


def test_a_read_only_database_can_be_queried_and_refuses_a_write():
    with tempfile.TemporaryDirectory(dir="/tmp") as folder, perfdb.open(f"{folder}/perf.db", folder=folder) as database:
        database.add("net", "latency", [1]), database.list(), database.close()
        Path(folder, "perf.db").chmod(0o444), Path(folder).chmod(0o555)
        user = os.geteuid()
        with suppress(PermissionError):
            os.seteuid(65534)  # Root may write anything.
        try:
            assert len(database.list().rows) == 1
            with pytest.raises(perfdb.DatabaseError, match="writing needs permission"):
                database.add("net", "latency", [2])
        finally:
            os.seteuid(user)
        assert [file.name for file in Path(folder).iterdir()] == ["perf.db"]


def test_a_database_that_vanishes_is_said_to_be_gone(db, folder):
    db.add("net", "latency", [1])
    for file in (folder / ".perfdb").iterdir():
        file.unlink()
    with pytest.raises(perfdb.DatabaseError, match="There is no database"):
        db.list()


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://perfdb:s3cr3t@/absent?host={socket}",
        "postgresql://perfdb:s3cr3t%zz@/postgres?host={socket}",
        "postgresql://perfdb@/absent?host={socket}&password=s3cr3t",
        "postgresql://perfdb:s3cr3t@/postgres?host={socket}&colour=red",
        "mysql://perfdb:s3cr3t@/absent",
    ],
)
def test_a_password_is_never_printed(cli, postgres_socket, url):
    for command in (["list", "--db"], ["doctor", "--db"], ["merge"]):
        outcome = cli(*command, url.format(socket=postgres_socket))
        assert (outcome.code, "s3cr3t" in outcome.out + outcome.err) == (2, False)
