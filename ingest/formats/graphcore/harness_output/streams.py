"""The two files in which the harness keeps what a variant printed."""

from perfdb.ingest.document import Document

STREAMS = {"stdout": "stderr", "stderr": "stdout", "stdout.log": "stderr.log", "stderr.log": "stdout.log"}
"""Each name, and the other of its pair."""


def with_other_stream(document: Document) -> list[Document]:
    """Stdout and then stderr, where the document is one of a pair; else the document alone."""
    name = STREAMS.get(document.path.name)
    text = document.side_files.read(name) if name else None
    if not name or not text:
        return [document]
    other = Document.of(text, name)
    return [document, other] if name.startswith("stderr") else [other, document]


def stderr_in(document: Document, folder: str) -> str:
    """The stderr kept in a folder below the document; empty if there is none. `folder` is empty or ends in a slash."""
    if folder.startswith("/") or ".." in folder.split("/"):
        return ""
    return document.side_files.read(f"{folder}stderr") or document.side_files.read(f"{folder}stderr.log") or ""
