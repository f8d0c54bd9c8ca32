"""Lists the logs that this job wrote, but whose bytes an earlier commit gave too, as an exact count or score does.

Ingest takes those for copies, so the gate would find their series missing. Each path is printed with a NUL after it.
"""

import sys
from pathlib import Path

import perfdb

checkout, *paths = sys.argv[1:]
with perfdb.open() as database:
    warnings = database.ingest(*paths, commit="HEAD", dry_run=True).warnings
for file in {Path(notice.path) for notice in warnings if "ingest it with --again" in notice.message}:
    if file.is_file() and file.stat().st_mtime > Path(checkout).stat().st_mtime:
        print(file, end="\0")
