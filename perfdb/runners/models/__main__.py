"""`python -m perfdb.runners.models REQUEST`: measures one model and prints perfdb-jsonl rows."""

import json
import os
import sys
from collections.abc import Sequence

from perfdb.errors import PerfdbError
from perfdb.ingest.formats.own.run_marks import FAILURE
from perfdb.runners.models.failures import explained
from perfdb.runners.models.isolation import in_own_process
from perfdb.runners.models.measure import measure, profile
from perfdb.runners.models.request import ModelRequest
from perfdb.runners.models.tracing import FOLDER


def main(arguments: Sequence[str]) -> int:
    """Measure the request, which is JSON, print its rows and return the exit code."""
    try:
        request = ModelRequest(**json.loads(arguments[0]))
    except (LookupError, ValueError, TypeError):
        print("This is the measuring process of `perfdb run torch` and `perfdb run onnx`. Use those.", file=sys.stderr)
        return 2
    try:
        with explained(f"{request.model} cannot be measured"):
            if folder := os.environ.get(FOLDER):
                profile(request, folder, in_own_process)
                return 0
            rows = measure(request, in_own_process)
    except PerfdbError as error:
        print(flush=True)
        print(f"{FAILURE}{error}", file=sys.stderr)
        return 1
    # The model's own code may have left a line unfinished.
    print("", *map(json.dumps, rows), sep="\n", flush=True)
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
