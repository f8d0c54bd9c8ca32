"""The host and the job's number, from what a job script prints around its benchmark."""

import pytest
from logs import steps

from perfdb.ingest.context.from_job import job_facts


@pytest.mark.parametrize(
    "line",
    [
        "Running on host: birch-07",
        "Running on node birch-07.",
        "Job 12 started on host birch-07",
        "+ export SLURMD_NODENAME=birch-07",
        "SLURM_JOB_NODELIST=birch-07",
        "=== Hostname   : birch-07 ===",
        "Node: birch-07",
    ],
)
def test_a_host_is_read(line):
    assert job_facts(f"Starting.\n{line}\nDone.\n") == {"host": "birch-07"}


@pytest.mark.parametrize(
    "text",
    [
        "host: localhost",
        "Host: 0.0.0.0",
        "HOST=api.example.org",
        "Running on CPU",
        "node: 0",
        "SLURM_JOB_NODELIST=birch[07-08]",
        "Hostname: birch\nHostname: cedar",
        "Job ID: 12\nJob ID: 13",
    ],
)
def test_addresses_counts_and_several_names_are_not(text):
    assert job_facts(text) == {}


def test_logs_named_after_their_jobs_are_one_series_on_their_hosts(db, write):
    for job, host in ((998, "birch"), (4100, "birch"), (4101, "cedar")):
        write(f"logs/net-{job}.out", f"SLURM_JOB_ID={job}\nRunning on host: {host}\n{steps(10)}")
    write("logs/gemm-4096.out", f"Job ID: 77.server\n{steps(10)}")
    db.ingest("logs", commit="v1")
    found = {one["env"]["job"]: (one["benchmark"], one["params"], one["env"].get("host")) for one in db.export()}
    assert found == {
        "998": ("net", {}, "birch"),
        "4100": ("net", {}, "birch"),
        "4101": ("net", {}, "cedar"),
        "77": ("gemm-4096", {}, None),
    }
