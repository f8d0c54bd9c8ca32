import sys

import pytest

SCRIPT = "import time\ndef load(): time.sleep({})\ndef work(): time.sleep(0.1)\nload(), work(), print({!r})\n"
MODEL = """\
import os
if "PERFDB_PROFILE" in os.environ:  # The timed run need not wait for torch.
    import torch
    model = torch.nn.Sequential(torch.nn.Linear(8, 8), torch.nn.Linear(8, 2))
    for _ in range(8):
        model(torch.zeros(4, 8))
"""


@pytest.fixture
def history(git, write):
    """history(file, *texts): a commit for each text."""

    def history(file, *texts):
        for text in texts:
            write(file, text), git("add", file)
            git.commit()

    return history


def nap(seconds):
    return SCRIPT.format(seconds, f"throughput: {1 / (seconds + 0.1):.3f} samples/sec")


def test_why_takes_the_missing_profiles_once_and_stores_none_of_their_timings(cli, db, history):
    history("nap.py", nap(0.05), nap(0.5))
    cli(
        "run", "command", "--benchmark", "nap", "--commit", "HEAD~..HEAD", "--runs", "1", "--", sys.executable, "nap.py"
    )
    results = list(db.export())
    assert "has no profile" in cli("why", "--commit", "HEAD~..HEAD", "--no-measure").err
    for _ in range(2):
        assert cli("why", "--commit", "HEAD~..HEAD", "--format", "json").rows[0]["operator"] == "load (nap.py)"
    assert (list(db.export()), db.doctor().database["profiles"]) == (results, "2")


def test_a_command_may_write_a_profile_itself_and_one_that_does_not_is_told_how(cli):
    run = "run", "command", "--benchmark", "shell", "--runs", "1", "--profile", "--"
    writes = '[ -z "$PERFDB_PROFILE" ] || echo "main (a.py:1);f (a.py:2) 9" > "$PERFDB_PROFILE/stacks.txt"'
    assert "Stored 1 profile" in cli(*run, "sh", "-c", writes).out
    outcome = cli(*run, "true")
    assert (outcome.code, "$PERFDB_PROFILE" in outcome.err) == (0, True)


def test_bisect_ends_with_the_reason_and_reuses_its_profiles(cli, db, history):
    history("nap.py", nap(0.02), nap(0.3))
    words = "--commit", "HEAD~..HEAD", "--metric", "throughput", "--benchmark", "nap", "--", sys.executable, "nap.py"
    last = cli("bisect", *words).out.splitlines()[-1]
    assert (last.startswith("The reason in "), "load (nap.py)" in last) == (True, True)
    assert (cli("bisect", *words).out.splitlines()[-1], db.doctor().database["profiles"]) == (last, "2")


def test_a_torch_script_is_traced_call_by_call_with_the_paths_of_its_modules(db, history):
    history("net.py", MODEL)
    db.run(db.command_launch([sys.executable, "net.py"], benchmark="net"), runs=1, commit="HEAD", profile=True)
    explanation = db.why(paths=(".perfdb/profiles", ".perfdb/profiles"))
    products = {
        one.site.modules: one.head_calls for one in explanation.attribution.sites if "addmm" in one.site.operator
    }
    assert (products, explanation.steps) == ({("Sequential", "0"): 1, ("Sequential", "1"): 1}, (5, 5))
