"""The runs in a local MLflow store: a run's folder under `mlruns`, or a SQLite database.

MLflow writes to a store that it opens, and migrates an older one, so it is only ever given a copy.
"""

import os
import shutil
import tempfile
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import IO, Any

from perfdb.safety.bounded_yaml import load_yaml

RUN_FILE = "meta.yaml"
_RUN_PARTS = ("metrics", "params", "tags")
_SETTINGS = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_ALLOW_FILE_STORE": "true",
    "MLFLOW_DISABLE_AGENT_HINT": "true",
    "MLFLOW_LOGGING_LEVEL": "ERROR",
}


def is_run_file(file: Path, head: bytes) -> bool:
    """Whether this is the `meta.yaml` of a run, and not that of an experiment or a model."""
    return file.name == RUN_FILE and head.startswith(b"artifact_uri:") and b"\nlifecycle_stage:" in head


def read_with_runs(folder: Path, names: Collection[str]) -> Collection[str]:
    """Those of a folder's entries that are read together with a run's `meta.yaml`, and so not by themselves."""
    if RUN_FILE not in names or not (folder / RUN_FILE).is_file():
        return ()
    try:
        with (folder / RUN_FILE).open("rb") as stream:
            head = stream.read(1024)
    except OSError:
        return ()
    if is_run_file(folder / RUN_FILE, head):
        return _RUN_PARTS
    is_experiment = head.startswith(b"artifact_location:") and b"\nlifecycle_stage:" in head
    return (RUN_FILE, *_RUN_PARTS) if is_experiment else ()


def is_database(stream: IO[bytes], head: bytes) -> bool:
    """Whether the file is SQLite with MLflow's first table in it."""
    return head.startswith(b"SQLite format 3") and b"CONSTRAINT experiment_pk" in head + stream.read(2**20)


def folder_entries(folder: Path) -> Iterator[dict[str, object]]:
    """The transcript of one run of a file store."""
    os.environ.update(_SETTINGS)
    from mlflow.store.tracking.file_store import FileStore

    meta = load_yaml((folder / RUN_FILE).read_text(encoding="utf-8"))
    run_id, experiment_id = str(meta.get("run_id") or meta["run_uuid"]), str(meta["experiment_id"])
    if not (run_id + experiment_id).isalnum():
        raise ValueError("its run or experiment has an id that is not letters and digits")
    if folder.parent.parent.name == FileStore.TRASH_FOLDER_NAME:
        return
    with tempfile.TemporaryDirectory() as root:
        copy = Path(root, experiment_id, run_id)
        for part in (*_RUN_PARTS, "artifacts"):
            (copy / part).mkdir(parents=True)  # Git and some archives drop empty folders, which MLflow requires.
            if part in _RUN_PARTS and (folder / part).is_dir():
                shutil.copytree(folder / part, copy / part, dirs_exist_ok=True, copy_function=shutil.copyfile)
        shutil.copyfile(folder / RUN_FILE, copy / RUN_FILE)
        store = FileStore(root)
        experiment = ""
        if (folder.parent / RUN_FILE).is_file():
            shutil.copyfile(folder.parent / RUN_FILE, copy.parent / RUN_FILE)
            experiment = store.get_experiment(experiment_id).name
        yield from _run_entries(store, store.get_run(run_id), experiment)


def database_entries(file: Path) -> Iterator[dict[str, object]]:
    """The transcript of every run in a SQLite store, the oldest first."""
    os.environ.update(_SETTINGS)
    from mlflow.store.db.utils import _upgrade_db, create_sqlalchemy_engine
    from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore

    with tempfile.TemporaryDirectory() as root:
        for ending in ("", "-wal", "-journal"):
            if (part := file.with_name(file.name + ending)).is_file():
                shutil.copyfile(part, f"{root}/store.db{ending}")
        url = f"sqlite:///{root}/store.db"
        engine = create_sqlalchemy_engine(url)
        _upgrade_db(engine)  # What `mlflow db upgrade` does.
        engine.dispose()
        store = SqlAlchemyStore(url, root)
        try:
            names = {one.experiment_id: one.name for one in _all_pages(store.search_experiments)}
            runs = _all_pages(store.search_runs, experiment_ids=list(names), filter_string="", run_view_type=1)
            for run in sorted(runs, key=lambda run: (run.info.start_time or 0, run.info.run_id)):
                yield from _run_entries(store, run, names[run.info.experiment_id])
        finally:
            store.engine.dispose()


def _all_pages(search: Any, **arguments: object) -> Iterator[Any]:
    page = search(**arguments)
    yield from page
    while page.token:
        page = search(**arguments, page_token=page.token)
        yield from page


def _run_entries(store: Any, run: Any, experiment: str) -> Iterator[dict[str, object]]:
    info = run.info
    if info.lifecycle_stage == "deleted":
        return
    time = info.start_time and info.start_time / 1000
    yield {"tracker": "mlflow", "id": info.run_id, "experiment": experiment, "status": info.status, "time": time}
    # The other tags of MLflow's own name people, or hold whole documents.
    tags = {
        name: text for name, text in run.data.tags.items() if not name.startswith("mlflow.") or "git.commit" in name
    }
    yield {"params": dict(sorted((tags | run.data.params).items()))}
    for name in sorted(run.data.metrics):
        for reading in sorted(store.get_metric_history(info.run_id, name), key=lambda one: (one.step, one.timestamp)):
            yield {"tag": name, "step": reading.step, "value": reading.value}
