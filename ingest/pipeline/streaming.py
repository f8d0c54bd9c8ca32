"""One large file of perfdb's own rows, read by one process while another stores what has been read so far.

Other formats are not piped: they may yet yield plans, ask for side files, or turn out to hold nothing.
"""

import fcntl
import multiprocessing
import signal
from collections.abc import Iterator, Sequence
from contextlib import suppress
from multiprocessing.connection import Connection

from perfdb.errors import PerfdbError
from perfdb.ingest.document import Document
from perfdb.ingest.files import limits
from perfdb.ingest.formats.own import jsonl
from perfdb.ingest.pipeline.read_file import Reading, RunFinisher, Task, chunks_of, parsed, source_of
from perfdb.ingest.pipeline.run_columns import packed, unpacked
from perfdb.records import Notice, Run


def read_piped(task: Task) -> Reading | None:
    """Reads a file of perfdb's rows in a child process. None if it is another kind of file, or gives no run."""
    found = task.found
    # Under this size no line is too long, so nothing can refuse the file once its first runs are stored.
    if found.size > limits.LINE_CHARACTERS or task.side_files or task.surroundings.rule_files:
        return None
    try:
        document = Document.of(found.file.read_bytes(), found.path)
        if not jsonl.starts_with_a_row(document):
            return None
    except OSError:
        return None
    receiver, sender = multiprocessing.Pipe(duplex=False)
    with suppress(OSError, AttributeError):  # With room for a whole batch, neither side waits for the other.
        fcntl.fcntl(sender.fileno(), fcntl.F_SETPIPE_SZ, 2**20)
    context = multiprocessing.get_context("fork")
    context.Process(target=_send, args=(document, task, receiver, sender), daemon=True).start()
    sender.close()
    batches = _Arriving(receiver, found.path)
    reading = Reading(source_of(jsonl.FORMAT, document, task, batches.warnings), chunks_of(document, task), batches)
    try:
        return reading if next(iter(batches), None) else None
    except PerfdbError:
        return None


def _send(document: Document, task: Task, receiver: Connection, sender: Connection) -> None:
    """Each batch, then the warnings in a tuple. It ends without them if it fails, or if nobody listens any more."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    receiver.close()
    finisher = RunFinisher(document, task)
    with suppress(OSError, PerfdbError):
        for batch in finisher.batches(jsonl.FORMAT, parsed(jsonl.FORMAT, document), []):
            sender.send(packed(batch))
        sender.send(tuple(finisher.warnings()))


class _Arriving:
    """The batches, any number of times over. `warnings` is whole once they have been gone through."""

    def __init__(self, receiver: Connection, path: str) -> None:
        self._receiver, self._path = receiver, path
        self._arrived: list[bytes] = []
        self.warnings: list[Notice] = []

    def __iter__(self) -> Iterator[Sequence[Run]]:
        place = 0
        while place < len(self._arrived) or self._receive():
            yield unpacked(self._arrived[place])
            place += 1

    def _receive(self) -> bool:
        if self._receiver.closed:
            return False
        try:
            message = self._receiver.recv()
        except (EOFError, OSError):
            raise PerfdbError(
                f"{self._path}: the process that was reading it ended early. None of it was stored."
            ) from None
        if isinstance(message, tuple):
            self.warnings += message
            self._receiver.close()
        else:
            self._arrived.append(message)
        return not self._receiver.closed
