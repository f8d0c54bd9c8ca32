"""Small logs for tests that are not about any one format. The figures are invented."""

import io
import tarfile
import zipfile

CUT_OFF_PROOF_POINT = 'Building "tagger"\nWoohoo! Saved to /cache/tagger\nRunning inference on GroqChip.\n'
_RULE = "+--------+----------+-------------------------+----------------+----------------------+-------------+\n"


def proof_point(ips=9120.55, cpu_ips=310.25):
    """A GroqFlow log: two runs, on two devices, with eight results."""
    return (
        f"{CUT_OFF_PROOF_POINT}{_RULE}"
        "| Source | Accuracy | end-to-end latency (ms) | end-to-end IPS | on-chip latency (ms) | on-chip IPS |\n"
        f"{_RULE}| cpu | 88.10% | 3.22 | {cpu_ips} | -- | -- |\n"
        f"| groq | 88.05% | 0.11 | {ips} | 0.07 | 14285.71 |\n{_RULE}"
    )


def steps(*rates):
    """A home-made log that states nothing but its throughput."""
    return "".join(f"step {step} throughput: {rate} samples/sec\n" for step, rate in enumerate(rates))


def row(value=1.0, **fields):
    """One of perfdb's own JSON lines."""
    return {"benchmark": "net", "hardware": "box", "metric": "latency", "unit": "s", "value": value, **fields}


def tarred(files, mode="w"):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode=mode) as archive:
        for name, data in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return packed.getvalue()


def zipped(files):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return packed.getvalue()
