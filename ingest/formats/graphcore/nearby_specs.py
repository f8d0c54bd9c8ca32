"""The spec that a log or a harness's output is read by: the one given with --spec, or one that lies near it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from perfdb.errors import ReadError
from perfdb.ingest.document import Document
from perfdb.ingest.files.side_files import SPEC
from perfdb.ingest.formats.graphcore.spec import Variant, read_spec

# Whatever is read is kept in the database, so no other YAML file is opened on a guess.
_SPEC_NAMES = "*bench*.y*ml"
_FOLDERS = ("", "../", "../../")
_MOST_IN_A_FOLDER = 8
_FOR_IPUS = re.compile(r"pod\d|(?<![a-z])ipu|poprun|poplar|popart|poptorch|graphcore", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Spec:
    """A spec file, expanded."""

    variants: Sequence[Variant]
    for_ipus: bool
    """Anyone may describe benchmarks in this form; only some specs show that they are Graphcore's."""


def given_spec(document: Document) -> Spec | None:
    """The spec given with --spec, if any. Raises ReadError if it cannot be read."""
    text = document.side_files.read(SPEC)
    try:
        return None if text is None else _spec(text)
    except ReadError as error:
        place = f", line {error.line}" if error.line else ""
        raise ReadError(f"cannot use the spec given with --spec{place}: {error}") from None


def specs_near(document: Document) -> list[Spec]:
    """The specs that may describe a file, the nearest first. A broken one is reported when it is ingested itself."""
    if given := given_spec(document):
        return [given]
    names = [name for up in _FOLDERS for name in document.side_files.find(up + _SPEC_NAMES)[:_MOST_IN_A_FOLDER]]
    return [spec for name in names if (spec := _readable(document.side_files.read(name) or ""))]


def variants_near(document: Document) -> dict[str, Variant]:
    """The variants of those specs by name. Of two with one name, the nearer wins."""
    return {variant.name: variant for spec in reversed(specs_near(document)) for variant in spec.variants}


@lru_cache(maxsize=16)
def _spec(text: str) -> Spec:
    return Spec(read_spec(text), _FOR_IPUS.search(text) is not None)


@lru_cache(maxsize=64)
def _readable(text: str) -> Spec | None:
    try:
        return _spec(text)
    except ReadError:
        return None
