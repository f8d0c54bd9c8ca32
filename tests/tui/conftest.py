import pytest

COMMITS = [f"v{number}" for number in range(1, 13)]
WOBBLE = (1, 1.002, 0.998, 1.001, 0.999, 1.003, 1, 0.997, 1.002, 0.999, 1.001, 1)


def rows_at(index):
    """alder slows by half at v8 on the H100; birch speeds up at v6; cedar at batch size 4 crashes at v12."""
    at, wobble = {"commit": COMMITS[index], "time": f"2025-06-{index + 1:02}T08:00:00Z"}, WOBBLE[index]
    alder = at | {"benchmark": "alder", "params": {"precision": "fp16"}, "metric": "latency", "unit": "ms"}
    slow = 6 if index >= 7 else 4
    yield alder | {
        "hardware": "H100",
        "value": slow * wobble,
        "samples": [19, slow - 0.1, slow, slow + 0.1],
        "warmup": 1,
    }
    yield alder | {"hardware": "H100", "metric": "latency_p99", "value": 2 * slow * wobble}
    yield alder | {"hardware": "L4", "value": 15 * wobble}
    birch = at | {"benchmark": "birch", "hardware": "H100", "metric": "latency", "unit": "ms"}
    yield birch | {"value": (45 if index >= 5 else 90) * wobble, "env": {"host": f"node{index % 2}"}}
    for size, speed in ((1, 100), (2, 180), (4, 270)):
        cedar = at | {"benchmark": "cedar", "hardware": "H100", "params": {"batch_size": size}}
        if (size, index) == (4, 11):
            yield cedar | {"metric": None, "status": "failed", "failure": "out of memory"}
        else:
            yield cedar | {"metric": "throughput", "unit": "samples/s", "value": speed * wobble}


@pytest.fixture
def nightly(db, write):
    """Twelve commits of three benchmarks, a file each."""
    db.ingest(*(write(f"logs/{commit}.jsonl", list(rows_at(index))) for index, commit in enumerate(COMMITS)))
    return db
