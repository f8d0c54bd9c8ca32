"""Every test works in a folder of its own, away from the user's database, git settings and cache."""

import json
import os
import subprocess
from dataclasses import dataclass

import postgres_server
import pytest

import perfdb
from perfdb.cli.main import main


@pytest.fixture(autouse=True)
def folder(tmp_path, tmp_path_factory, monkeypatch):
    """The working folder."""
    home = tmp_path_factory.mktemp("home")
    monkeypatch.chdir(tmp_path)
    for name in [name for name in os.environ if name.startswith(("PERFDB_", "GIT_"))]:
        monkeypatch.delenv(name)
    for name in ("XDG_CACHE_HOME", "XDG_STATE_HOME", "XDG_CONFIG_HOME"):
        monkeypatch.setenv(name, str(home / name.lower()))
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    for role in ("AUTHOR", "COMMITTER"):
        monkeypatch.setenv(f"GIT_{role}_NAME", "Tests")
        monkeypatch.setenv(f"GIT_{role}_EMAIL", "tests@example.invalid")
    return tmp_path


@pytest.fixture(scope="session")
def postgres_socket():
    if postgres_server.programs() is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("PostgreSQL's server is not installed.")
    with postgres_server.running() as socket:
        yield socket


@pytest.fixture(scope="module")
def browser():
    import chromium

    if not chromium.is_installed():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium and its driver are not installed.")
    with chromium.running() as running:
        yield running


@pytest.fixture
def postgres_url(postgres_socket):
    """The URL of an empty schema."""
    import psycopg

    url, schema = f"postgresql://perfdb@/postgres?host={postgres_socket}", f"test_{os.urandom(6).hex()}"
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute(f"CREATE SCHEMA {schema}")
    return f"{url}&options=-csearch_path%3D{schema}"


@pytest.fixture(params=["sqlite", "postgres"])
def each_engine(request, folder, monkeypatch):
    """Runs a test once on each engine, as $PERFDB_DB, and gives that location."""
    location = request.getfixturevalue("postgres_url") if request.param == "postgres" else str(folder / "perf.db")
    monkeypatch.setenv("PERFDB_DB", location)
    return location


@pytest.fixture
def db(request):
    """The database that the `cli` fixture also finds."""
    if "each_engine" in request.fixturenames:
        request.getfixturevalue("each_engine")
    with perfdb.open() as database:
        yield database


@pytest.fixture
def write(folder):
    """write(path, content): text, bytes, or a list of rows to write as JSON lines."""

    def write(path, content):
        if isinstance(content, list):
            content = "".join(f"{json.dumps(row)}\n" for row in content)
        file = folder / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content.encode() if isinstance(content, str) else content)
        return file

    return write


@dataclass
class Outcome:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def rows(self):
        return self.json["rows"]


@pytest.fixture
def cli(capsys):
    """cli("list", "--format", "json"): the real command line, in this process."""

    def cli(*words):
        capsys.readouterr()
        try:
            main([str(word) for word in words])
            code = 0
        except SystemExit as ending:
            code = ending.code or 0
        return Outcome(code, *capsys.readouterr())

    return cli


class Git:
    def __init__(self, folder):
        self.folder = folder

    def __call__(self, *words):
        return subprocess.run(
            ["git", *words], cwd=self.folder, check=True, text=True, capture_output=True
        ).stdout.strip()

    def commit(self, subject="Change something"):
        """Commits what is staged, and returns the full hash."""
        self("commit", "--quiet", "--allow-empty", "--message", subject)
        return self("rev-parse", "HEAD")


@pytest.fixture
def git(folder):
    """Makes the working folder a repository, on the branch main."""
    git = Git(folder)
    git("init", "--quiet", "--initial-branch", "main")
    return git
