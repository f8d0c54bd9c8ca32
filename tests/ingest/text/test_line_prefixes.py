"""Logs that several processes wrote, each line under its writer's name."""

import pytest
from logs import proof_point, steps

from perfdb.ingest.document import Document


def interleaved(logs):
    rounds = zip(*(log.splitlines(keepends=True) for log in logs.values()), strict=True)
    return "".join(label + line for lines in rounds for label, line in zip(logs, lines, strict=True))


@pytest.mark.parametrize(
    ("labels", "services"),
    [
        (("fast-1  | ", "slow-1  | "), ["fast", "slow"]),
        (("resnet50_1  | ", "resnet101_1 | "), ["resnet50", "resnet101"]),
        (("[pod/fast-x7k2p/main] ", "[pod/slow-6d4cf56db6-b9zqt/main] "), ["fast/main", "slow/main"]),
    ],
)
def test_each_service_has_a_run_and_a_series_of_its_own(db, write, labels, services):
    write("job.log", interleaved(dict(zip(labels, (steps(1001, 1002, 1003), steps(11, 12, 13)), strict=True))))
    db.ingest("job.log")
    found = {one["params"]["service"]: (one["value"], one["sample_lines"]) for one in db.export()}
    assert found == {services[0]: (1002, [1, 3, 5]), services[1]: (12, [2, 4, 6])}
    assert (db.reingest().updated, db.ingest("job.log").added) == (0, 0)


def test_a_log_whose_second_service_starts_later_ends_as_if_it_were_read_whole(db, write):
    first, second = interleaved({"fast-1  | ": steps(1001, 1002, 1003)}), interleaved({"slow-1  | ": steps(11, 12, 13)})
    db.ingest(write("job.log", first)), db.ingest(write("job.log", first + second))
    assert sorted((one["value"], one["params"]) for one in db.export()) == [
        (12, {"service": "slow"}),
        (1002, {"service": "fast"}),
    ]


def test_the_services_of_a_launched_command_are_told_apart_too(cli, db, write):
    write("job.log", interleaved({"fast-1  | ": steps(1001, 1002, 1003), "slow-1  | ": steps(11, 12, 13)}))
    cli("run", "command", "--benchmark", "job", "--runs", 1, "--", "cat", "job.log")
    assert sorted(one["value"] for one in db.export("metric=throughput")) == [12, 1002]


def test_a_service_that_prints_no_result_changes_nothing(db, write):
    write("job.log", interleaved({"bench-1  | ": proof_point()}) + "db-1     | ready\n" * 3)
    assert db.ingest("job.log").results == 8
    assert not any("service" in one["params"] for one in db.export())


@pytest.mark.parametrize(
    "labels",
    [
        ("[0] ", "[1] "),
        ("node01: ", "node02: "),
        ("trainer-1  | ", "trainer-2  | "),
        ("master-1  | ", "worker-1  | "),
        ("[pod/job-master-0/pytorch] ", "[pod/job-worker-0/pytorch] "),
        ("[pod/job-0-x7k2p/main] ", "[pod/job-1-b9zqt/main] "),
    ],
)
def test_the_ranks_of_one_job_stay_one_run(db, write, labels):
    log = interleaved(dict.fromkeys(labels, steps(10, 20, 30)))
    assert Document.of(log).sample.count("\nstep") == 5
    db.ingest(write("job.log", log))
    assert [(one["value"], one["params"]) for one in db.export()] == [(20, {})]


@pytest.mark.parametrize(
    "lines",
    [
        ["[0] loss=3"],
        [f"[{step}] loss=3" for step in range(20)],
        [f"[{step % 10}] loss=3" for step in range(30)],
        [f"[{epoch // 5}] loss=3" for epoch in range(20)],
        ["[1] 0.25"] * 9,
        ["[0] loss=3", "saving"] * 9,
        ["node01: ready", "loss=3"] * 9,
        ["throughput: 3 samples/sec"] * 9,
        ["resnet50: 3 img/s", "p99: 4 ms"] * 9,
        ["run01: 3 ms"] * 9,
        ["10:00:01 loss=3"] * 9,
        ["gpt-2 | 3", "llama-3 | 4"],
    ],
    ids=lambda lines: lines[-1],
)
def test_a_logs_own_lines_are_never_taken_for_prefixed(lines):
    assert [line for _, line in Document.of("\n".join([*lines, ""])).lines()] == lines
