import sys

import pytest

SCRIPT = "import time\ndef load(): time.sleep({})\ndef work(): time.sleep(0.1)\nload(), work(), print({!r})\n"
MODEL = """\
import torch
def build(batch_size=1):
    layers = dict(first=torch.nn.Linear(64, 64), wide=torch.nn.Linear(64, {}))
    return torch.nn.Sequential(__import__("collections").OrderedDict(layers)), torch.zeros(128, 64)
if __name__ == "__main__":
    torch.set_num_threads(1)
    model, example = build()
    for _ in range(20):
        model(example)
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


def test_bisect_ends_with_the_reason(cli, history):
    history("nap.py", nap(0.02), nap(0.3))
    words = "--commit", "HEAD~..HEAD", "--metric", "throughput", "--benchmark", "nap", "--", sys.executable, "nap.py"
    last = cli("bisect", *words).out.splitlines()[-1]
    assert (last.startswith("The reason in "), "load (nap.py)" in last) == (True, True)


def test_a_torch_script_is_traced_by_the_paths_of_its_modules(db, history):
    history("net.py", MODEL.format(64), MODEL.format(2048))
    db.run(db.command_launch([sys.executable, "net.py"], benchmark="net"), runs=1, commit="HEAD~..HEAD", profile=True)
    explanation = db.why("HEAD~..HEAD", measure=False)
    assert (explanation.causes[0].modules, explanation.causes[0].kind) == (("wide",), "shape")
    assert 7 <= min(explanation.steps) <= 17
