"""The formats that a project can read."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from perfdb.errors import ReadError, UsageError
from perfdb.ingest.context.from_folder import without_compression
from perfdb.ingest.document import Document
from perfdb.ingest.files import archives
from perfdb.ingest.files.decoding import is_binary
from perfdb.ingest.files.find import unreadable
from perfdb.ingest.pipeline.registry import Known, catalogue, claimants, known_formats
from perfdb.ingest.rules.suggest import draft_rule
from perfdb.project import Project
from perfdb.queries.answer import Answer, Record
from perfdb.records import Notice
from perfdb.settings.formats import rule_files


@dataclass(frozen=True, slots=True)
class FormatList(Answer):
    """The answer of `formats`."""

    rows: Sequence[Known]
    """Built-in formats by family, then those of packages and rule files."""
    warnings: Sequence[Notice]

    def records(self) -> list[Record]:
        return [
            {"name": row.format.name, "family": row.family or None, "summary": row.format.summary, "from": row.provider}
            for row in self.rows
        ]

    def facts(self) -> Record:
        return {"warnings": [str(warning) for warning in self.warnings]}


def format_list(project: Project) -> FormatList:
    """Lists the built-in formats, and those of plug-ins and rule files."""
    found = catalogue(rule_files(project.settings))
    return FormatList(in_listed_order(found.known), found.warnings)


def in_listed_order(known: Iterable[Known]) -> list[Known]:
    """Sorts formats as `formats` shows them."""
    return sorted(known, key=lambda row: (not row.family, row.family, row.provider, row.format.name))


@dataclass(frozen=True, slots=True)
class Draft:
    """A first rule for a log, for the user to edit."""

    text: str
    """A rule file, ready to save."""
    known_as: str | None
    """The installed format that already reads the log, if one does."""


def draft_for(project: Project, path: str) -> Draft:
    """Drafts a rule for a log. It reads no rule files: the shell may have emptied the one that this will replace."""
    try:
        if not (file := project.folder / path).is_file():
            raise ReadError("it is no file. Name one log." if file.exists() else "there is no such file.")
        with archives.opened(file) as (stream, size):
            document = Document(stream, size, without_compression(path))
            if is_binary(document.head):
                raise ReadError("it is not text. Name one log.")
            owners = claimants(document, known_formats())
            text = draft_rule(document, {format.name for format in known_formats()})
    except (OSError, ReadError) as error:
        raise UsageError(str(unreadable(path, error))) from None
    return Draft(text, owners[0].name if owners else None)
