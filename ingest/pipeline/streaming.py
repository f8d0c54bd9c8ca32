"""One large file of rows, perfdb's own or a user's CSV, read by one process while another stores them.

Other formats are not piped: they may yet yield plans, ask for side files, or turn out to hold nothing.
"""

import fcntl
import multiprocessing
import signal
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from multiprocessing.connection import Connection

from perfdb.errors import PerfdbError
from perfdb.ingest.document import Document
from perfdb.ingest.files import limits
from perfdb.ingest.files.decoding import is_binary
from perfdb.ingest.format import Format
from perfdb.ingest.formats.general import guessed
from perfdb.ingest.formats.own import jsonl
from perfdb.ingest.pipeline.read_file import Reading, RunFinisher, Task, chunks_of, parsed, source_of
from perfdb.ingest.pipeline.registry import claimants, known_formats
from perfdb.ingest.pipeline.run_columns import packed, unpacked
from perfdb.records import Notice, Plan, Run

_TABLE_SUFFIXES = (".csv", ".tsv")


def read_piped(task: Task) -> Reading | None:
    """Reads a file of rows in a child process. None if it is another kind of file, or gives no run."""
    found = task.found
    # Under this size no line is too long, so nothing can refuse the file once its first runs are stored.
    if found.size > limits.LINE_CHARACTERS or task.side_files or task.surroundings.rule_files:
        return None
    try:
        document = Document.of(found.file.read_bytes(), found.path)
        format = _format_of_rows(document)
        if format is None:
            return None
        records = parsed(format, document)
        first = list(islice(records, 1))  # A guess is made here, so that this process knows it too.
    except (OSError, PerfdbError):
        return None
    receiver, sender = multiprocessing.Pipe(duplex=False)
    with suppress(OSError, AttributeError):  # With room for a whole batch, neither side waits for the other.
        fcntl.fcntl(sender.fileno(), fcntl.F_SETPIPE_SZ, 2**20)
    context = multiprocessing.get_context("fork")
    context.Process(
        target=_send, args=(RunFinisher(document, task), format, chain(first, records), receiver, sender), daemon=True
    ).start()
    sender.close()
    batches = _Arriving(receiver, found.path)
    source = source_of(format, document, task, batches.warnings)
    reading = Reading(source, chunks_of(document, task), batches, understood=document.understood)
    try:
        return reading if next(iter(batches), None) else None
    except PerfdbError:
        return None


def _format_of_rows(document: Document) -> Format | None:
    if jsonl.starts_with_a_row(document):
        return jsonl.FORMAT
    is_csv = document.path.suffix.lower() in _TABLE_SUFFIXES and not is_binary(document.head)
    return (
        guessed.FORMAT
        if is_csv and guessed.FORMAT.recognise(document) and not claimants(document, known_formats())
        else None
    )


def _send(
    finisher: RunFinisher, format: Format, records: Iterable[Run | Plan], receiver: Connection, sender: Connection
) -> None:
    """Each batch, then the warnings in a tuple. If it fails, the error takes their place."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    receiver.close()
    with suppress(OSError):
        try:
            for batch in finisher.batches(format, records, []):
                sender.send(packed(batch))
        except PerfdbError as error:
            sender.send(error)
        else:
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
        if isinstance(message, PerfdbError):
            raise PerfdbError(f"{self._path}: {message} None of it was stored.")
        if isinstance(message, tuple):
            self.warnings += message
            self._receiver.close()
        else:
            self._arrived.append(message)
        return not self._receiver.closed
