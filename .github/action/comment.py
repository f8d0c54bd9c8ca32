"""Keeps one comment on a pull request up to date. A token that may not write, as a fork's, is no failure."""

import hashlib
import json
import os
import urllib.error
import urllib.request
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any

_PAGE = 100


def call(method: str, path: str, body: object = None) -> Any:
    """One request to GitHub's API."""
    data = None if body is None else json.dumps(body).encode()
    request = urllib.request.Request(os.environ["GITHUB_API_URL"] + path, data, method=method)
    request.add_unredirected_header("Authorization", f"Bearer {os.environ['TOKEN']}")
    request.add_header("Content-Type", "application/json")
    with urllib.request.urlopen(request, timeout=30) as response:
        return json.load(response)


def own_comment(thread: str, marker: str) -> int | None:
    """The id of the comment written before. Anyone can copy the marker, so the author counts too."""
    login = "github-actions[bot]"
    with suppress(urllib.error.HTTPError):  # A workflow's own token belongs to no user.
        login = call("GET", "/user")["login"]
    for page in count(1):
        comments = call("GET", f"{thread}?per_page={_PAGE}&page={page}")
        for comment in comments:
            author = comment["user"] or {}
            if comment["body"].startswith(marker) and (author.get("login") == login or author.get("type") == "Bot"):
                return int(comment["id"])
        if len(comments) < _PAGE:
            break
    return None


def main() -> None:
    """Writes the report as a new comment, or over the earlier one."""
    pull_request = json.loads(Path(os.environ["GITHUB_EVENT_PATH"]).read_bytes()).get("pull_request")
    if not (pull_request and os.environ["TOKEN"]):
        return
    marker = f"<!-- perfdb {hashlib.sha256(os.environ['NAME'].encode()).hexdigest()[:8]} -->\n"
    body = {"body": marker + Path(os.environ["REPORT"]).read_text("utf-8")}
    issues = f"/repos/{os.environ['GITHUB_REPOSITORY']}/issues"
    thread = f"{issues}/{pull_request['number']}/comments"
    try:
        if id := own_comment(thread, marker):
            call("PATCH", f"{issues}/comments/{id}", body)
        else:
            call("POST", thread, body)
    except OSError as error:
        advice = "That needs `pull-requests: write`, which a fork never has. The report is in the job's summary."
        print(f"::notice::perfdb could not comment ({error}). {advice}")


if __name__ == "__main__":
    main()
