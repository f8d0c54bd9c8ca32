"""Histories brought in from stores that TensorBoard and MLflow themselves wrote."""

import json
import struct
import sys

import pytest
from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.plugins.hparams.summary_v2 import hparams_pb
from tensorboard.plugins.scalar.summary_v2 import scalar_pb
from tensorboard.plugins.text.summary_v2 import text_pb
from tensorboard.summary.writer.event_file_writer import EventFileWriter


def exported(cli):
    return [json.loads(line) for line in cli("export", "--format", "jsonl").out.splitlines()]


def log_steps(writer, steps):
    for step in steps:
        old_style = Summary(value=[Summary.Value(tag="Loss/train", simple_value=2.1 - step / 10)])
        timed = scalar_pb("step_time_ms", 10.1 + step)
        for summary in (old_style, timed, scalar_pb("lr", 0.1), text_pb("note", "7")):
            writer.add_event(Event(wall_time=1772359200 + step, step=step, summary=summary))
    writer.flush()


@pytest.fixture
def events(folder):
    writer = EventFileWriter(str(folder / "runs/heron/version_0"))
    writer.add_event(Event(wall_time=1772359200, summary=hparams_pb({"batch_size": 8, "optimizer": "adam"})))
    log_steps(writer, range(3))
    yield writer, next((folder / "runs/heron/version_0").iterdir())
    writer.close()


def test_an_event_file_gives_its_scalars_and_hyperparameters(cli, events):
    assert cli("ingest", "runs").code == 0
    loss, time = sorted(exported(cli), key=lambda row: row["unit"])
    assert (loss["benchmark"], loss["params"], loss["env"]) == ("heron", {"batch_size": 8}, {"optimizer": "adam"})
    assert (loss["metric"], loss["value"], loss["samples"], loss["better"]) == (
        "train_loss",
        1.9,
        [2.1, 2, 1.9],
        "lower",
    )
    assert (time["metric"], time["value"], time["unit"]) == ("step_time", 0.0111, "s")


def test_a_growing_event_file_stays_one_run_and_is_read_again_without_the_file(cli, events):
    writer, file = events
    cli("ingest", "runs")
    log_steps(writer, [3])
    with file.open("ab") as stream:
        stream.write(b"\x30\0\0\0\0\0\0\0half a record")
    cli("ingest", "runs")
    file.unlink()
    assert cli("reingest").code == 0
    assert [len(row["samples"]) for row in exported(cli)] == [4, 4]


def test_a_damaged_event_gives_no_number(cli, events):
    file = events[1]
    file.write_bytes(file.read_bytes().replace(struct.pack("<f", 1.9), struct.pack("<f", 99)))
    said = cli("ingest", "runs")
    assert "damaged" in said.out + said.err
    assert [row["samples"] for row in exported(cli) if row["metric"] == "train_loss"] == [[2.1, 2]]


def test_a_missing_extra_is_named_with_its_install_command(cli, events, monkeypatch):
    monkeypatch.setitem(sys.modules, "tensorboard.compat.proto.event_pb2", None)
    said = cli("ingest", "runs")
    assert (said.code, "pip install '.[tensorboard]'" in said.out + said.err) == (1, True)


@pytest.mark.parametrize("store", ["file:{}/store/mlruns", "sqlite:///{}/store/mlflow.db"])
def test_an_mlflow_store_gives_its_runs_and_is_left_untouched(cli, folder, monkeypatch, store):
    monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
    monkeypatch.setenv("MLFLOW_ALLOW_FILE_STORE", "true")
    from mlflow import MlflowClient

    (folder / "store").mkdir()
    client = MlflowClient(store.format(folder))
    experiment, ids = client.create_experiment("heron"), {}
    for batch, status in enumerate(["FINISHED", "FAILED", "RUNNING", "deleted"], 1):
        tags = {"mlflow.source.git.commit": "5be1c0d", "mlflow.user": "someone"}
        ids[status] = run = client.create_run(experiment, tags=tags).info.run_id
        for name, value in {"batch_size": batch, "gpu": "NVIDIA L40S", "api_key": "hunter2hunter2"}.items():
            client.log_param(run, name, value)
        for step in range(3):
            client.log_metric(run, "images_per_sec", 100 * batch + step, step=step)
        client.delete_run(run) if status == "deleted" else client.set_terminated(run, status)

    def files():
        return {file: file.is_file() and file.read_bytes() for file in (folder / "store").rglob("*")}

    before, said = files(), cli("ingest", "store")
    assert (said.code, "no known format" in said.out + said.err, files()) == (0, False, before)
    rows = sorted(exported(cli), key=lambda row: row["value"])
    assert [(row["value"], row["status"]) for row in rows] == [(101, "ok"), (201, "failed"), (301, "failed")]
    wanted = {"benchmark": "heron", "hardware": "L40S", "commit": "5be1c0d", "params": {"batch_size": 1}}
    wanted |= {"metric": "throughput", "unit": "samples/s", "better": "higher", "samples": [100, 101, 102]}
    assert {key: rows[0][key] for key in wanted} == wanted
    assert "hunter2" not in json.dumps(rows) and "someone" not in json.dumps(rows)

    client.set_terminated(ids["RUNNING"])
    cli("ingest", "store")
    assert sorted(row["status"] for row in exported(cli)) == ["failed", "ok", "ok"]
