"""Runs the steps of action.yml as a runner would, against a bare repository and a mock of GitHub's API on loopback."""

import json
import os
import re
import shutil
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from itertools import count
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import parse_qs, urlsplit

import pytest
import yaml
from logs import row

ROOT = Path(__file__).parents[1]
ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
RESULTS = "refs/perfdb/results"


class Api(BaseHTTPRequestHandler):
    def do_GET(self):
        url = urlsplit(self.path)
        if url.path != "/repos/team/nets/issues/7/comments":
            return self.answer(403, {})
        size, page = (int(parse_qs(url.query)[key][0]) for key in ("per_page", "page"))
        return self.answer(200, self.server.comments[size * (page - 1) : size * page])

    def do_POST(self):
        comments = self.server.comments
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.headers["Authorization"] != "Bearer may-write":
            return self.answer(403, {})
        if self.command == "PATCH":
            comments[int(self.path.removeprefix("/repos/team/nets/issues/comments/")) - 1] |= body
        else:
            comments.append({"id": len(comments) + 1, "user": {"login": "github-actions[bot]", "type": "Bot"}, **body})
        return self.answer(200, {})

    do_PATCH = do_POST

    def answer(self, status, content):
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(content).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def api():
    with HTTPServer(("127.0.0.1", 0), Api) as server:
        server.comments = []
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def job(folder, git, api, write):
    """job(event, latency): a shallow checkout of the current commit, its benchmark's log, and then the action."""
    git("init", "--quiet", "--bare", "origin.git")
    numbers = count()

    def job(event, latency, token="may-write", **fields):
        git("push", "--quiet", "origin.git", "HEAD")
        temp = folder / f"job{next(numbers)}"
        git(
            "clone", "--depth=1", "--branch", git("branch", "--show-current"), f"file://{folder}/origin.git", temp / "w"
        )
        rows = [row(latency * (1 + step / 500), **fields) for step in range(6)]
        write(temp / "w/my logs/net.jsonl", rows if latency else "")
        (temp / "perfdb").symlink_to(Path(sys.executable).parents[1])  # In place of the step that installs it.
        is_pull = event.startswith("pull_request")
        write(temp / "event", json.dumps({"pull_request": {"number": 7}} if is_pull else {}))
        runner = {
            "RUNNER_TEMP": temp,
            "GITHUB_ACTION_PATH": ROOT,
            "GITHUB_API_URL": f"http://127.0.0.1:{api.server_port}",
            "GITHUB_REPOSITORY": "team/nets",
            "GITHUB_EVENT_NAME": event,
            "GITHUB_EVENT_PATH": temp / "event",
            "GITHUB_BASE_REF": "main" if is_pull else "",
            "GITHUB_STEP_SUMMARY": write(temp / "summary", ""),
            "GITHUB_OUTPUT": write(temp / "output", ""),
            "no_proxy": "127.0.0.1",
        }
        return run_steps(runner, {"logs": "my logs\n", "token": token})

    return job


def run_steps(runner, inputs):
    values = {f"inputs.{name}": inputs.get(name, about.get("default")) for name, about in ACTION["inputs"].items()}
    printed, code = "", 0
    for step in ACTION["runs"]["steps"]:
        if code == 0 and step["name"] != "Install perfdb":
            own = {name: values[text.strip("${} ")] for name, text in step.get("env", {}).items()}
            shell = ["bash", "-eo", "pipefail", "-c", step["run"]]
            where, env = runner["RUNNER_TEMP"] / "w", os.environ | runner | own
            done = subprocess.run(
                shell, cwd=where, env=env, text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
            )
            printed, code = printed + done.stdout, done.returncode
            outputs = (line.split("=", 1) for line in runner["GITHUB_OUTPUT"].read_text().splitlines())
            values |= {f"steps.judge.outputs.{name}": value for name, value in outputs}
    return SimpleNamespace(code=code, printed=printed, summary=runner["GITHUB_STEP_SUMMARY"].read_text())


def test_main_keeps_the_history_and_a_pull_request_is_gated_in_one_comment(job, git, api):
    git.commit("Start"), git.commit("Measured")
    assert job("push", 10).code == 0
    history = git("-C", "origin.git", "rev-parse", RESULTS)
    git("checkout", "--quiet", "-b", "feature"), git.commit("Slower")
    slower = job("pull_request", 20)
    assert (slower.code, "+100" in slower.summary) == (1, True)
    assert "measure the branch yourself" in slower.summary
    (comment,) = api.comments
    assert comment["body"].endswith(slower.summary)

    planted = [
        {"id": id, "user": {"login": "visitor", "type": "User"}, "body": comment["body"]} for id in range(1, 102)
    ]
    api.comments[:] = [*planted, comment | {"id": 102}]
    git.commit("Mended")
    mended = job("pull_request", 10.01)
    assert (mended.code, len(api.comments)) == (0, 102)
    assert [one["id"] for one in api.comments if one["body"].endswith(mended.summary)] == [102]
    assert git("-C", "origin.git", "rev-parse", RESULTS) == history


def test_a_log_with_the_same_bytes_as_at_the_base_is_a_run_of_the_pull_request(job, git):
    git.commit("Measured"), job("push", 10)
    git("checkout", "--quiet", "-b", "feature"), git.commit("No change")
    outcome = job("pull_request", 10)
    assert (outcome.code, "1 same" in outcome.summary) == (0, True)


def test_a_push_that_stores_nothing_fails(job, git):
    git.commit("Measured"), job("push", 10), git.commit("The script writes elsewhere")
    outcome = job("push", 0)
    assert (outcome.code, "results are missing" in outcome.summary) == (2, True)


def test_a_fork_gets_its_verdict_without_a_comment_and_its_log_gives_no_orders(job, git, api):
    git.commit("Never measured"), git("push", "--quiet", "origin.git", "main")
    git("checkout", "--quiet", "-b", "fork"), git.commit("Change")
    outcome = job("pull_request", 10, token="may-read", failure="::error::planted")
    assert (outcome.code in (1, 3), api.comments, "could not comment" in outcome.printed) == (True, [], True)
    obeyed = re.sub(r"(?s)::stop-commands::(\w+)\n.*::\1::", "", outcome.printed)
    assert "planted" in outcome.printed and "planted" not in obeyed and outcome.summary


def test_it_refuses_an_event_that_trusts_a_fork(job, git):
    git.commit("Start")
    outcome = job("pull_request_target", 10)
    assert (outcome.code, "Use pull_request" in outcome.printed, outcome.summary) == (2, True, "")


def test_actionlint_accepts_its_steps_and_the_manuals_workflow(write, git):
    if not (actionlint := shutil.which("actionlint")):
        pytest.skip("actionlint is not installed.")
    # actionlint reads an action's inputs and outputs, but checks steps only in a workflow.
    inputs = {name: {"type": "string"} for name in ACTION["inputs"]}
    jobs = {"steps": {"runs-on": "ubuntu-latest", "steps": ACTION["runs"]["steps"]}}
    write(".github/workflows/steps.yml", yaml.safe_dump({"on": {"workflow_call": {"inputs": inputs}}, "jobs": jobs}))
    write("perfdb/action.yml", (ROOT / "action.yml").read_text())
    workflow = re.search(r"(?s)```yaml\n(on:.*?)```", (ROOT / "docs/ci.md").read_text())[1]
    write(".github/workflows/manual.yml", re.sub(r"uses: OWNER/perfdb@\S+", "uses: ./perfdb", workflow))
    done = subprocess.run([actionlint], text=True, capture_output=True)
    assert (done.returncode, done.stdout) == (0, "")
