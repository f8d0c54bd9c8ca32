"""Whether a file is one that is already stored: the same bytes, a shorter copy, or the same file grown."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Literal

from perfdb.git import same_commit
from perfdb.ingest.context.from_folder import without_compression
from perfdb.ingest.context.from_path import values_in
from perfdb.ingest.identity import decompressed, digest_of
from perfdb.records import Chunk, Source
from perfdb.store.reads.reader import Reader
from perfdb.stored import StoredSource
from perfdb.terms.hardware import device_class

Given = Mapping[str, Collection[str]]
"""Names, by `commit` or `hardware`."""


@dataclass(frozen=True, slots=True)
class Kin:
    stored: StoredSource
    relation: Literal["same", "shorter", "grown"]
    """What the new file is to the stored one."""


def find_kin(
    reader: Reader, source: Source, chunks: Iterable[Chunk] | None, is_apart: Callable[[Kin], bool]
) -> Kin | None:
    """A source from the same path is preferred. Bytes that their own path puts elsewhere are no kin.

    Nor is one of which `is_apart` holds.
    """
    at_location = reader.sources_at(source.location) if source.location else []
    same = reader.sources_with(source.digest)
    seen = set()
    in_order: tuple[Callable[[], list[StoredSource]], ...] = (
        lambda: [stored for stored in at_location if stored.source.digest == source.digest],
        lambda: sorted(same, key=lambda stored: stored.source.place != source.place),
        # Only the newest content of a path can have grown; older ones are found by their fingerprints.
        lambda: at_location[:1],
        lambda: sorted(
            reader.sources_akin_to(source.fingerprint),
            key=lambda stored: (stored.source.place.get("copy") != source.place.get("copy"), -stored.source.size),
        ),
    )
    for candidates in in_order:
        for stored in candidates():
            if stored.id not in seen and _may_share_place(reader, stored, source):
                seen.add(stored.id)
                relation = _relation(reader, stored, source, chunks)
                if relation and not is_apart(kin := Kin(stored, relation)):
                    return kin
    return None


def is_another_file(reader: Reader, stored: StoredSource, path: str, given: Given) -> bool:
    """Whether a file only starts like a stored one.

    So it is if its path names other work, or if it has another name and was given another commit or device.
    """
    paths = [PurePosixPath(without_compression(one)) for one in (path, stored.source.path)]
    ours, theirs = (values_in(one.parts, lambda _: False) for one in paths)
    if any(ours[key] != theirs[key] for key in (ours.keys() & theirs.keys()) - {"commit", "hardware"}):
        return True
    return paths[0].name != paths[1].name and was_given_otherwise(reader, stored, given)


def was_given_otherwise(reader: Reader, stored: StoredSource, given: Given) -> bool:
    theirs = given_to(reader, stored.id) if given else {}
    return any(
        not any(is_same(key, one, other) for one in given[key] for other in theirs[key])
        for key in given.keys() & theirs.keys()
    )


def given_to(reader: Reader, source_id: int) -> Given:
    """The commits and devices of a source's runs that it does not state itself."""
    headers = reader.headers_from([source_id])
    contexts = reader.contexts(header.context_id for header in headers)
    commits = reader.commits(
        one.commit_id for one in headers if "commit" in contexts[one.context_id].origins and one.commit_id
    )
    workloads = reader.workloads(one.workload_id for one in headers if "hardware" in contexts[one.context_id].origins)
    found = {
        "commit": {known.commit.name for known in commits.values()},
        "hardware": {workload.hardware for workload in workloads.values() if workload.hardware},
    }
    return {key: names for key, names in found.items() if names}


def is_same(key: str, one: str, other: str) -> bool:
    """A hash may be cut short, and a device be named by its class or by the start of its name."""
    if key != "hardware":
        return same_commit(one, other) if key == "commit" else one == other
    short, long = sorted((one, other), key=len)
    return f"{long} ".startswith(f"{short} ") or device_class(one) == other or device_class(other) == one


def next_copy(reader: Reader, source: Source, chunks: Iterable[Chunk] | None) -> Mapping[str, str]:
    """What --again adds to a file's place. It sets the file apart from its longer and shorter copies too."""
    akin = [
        stored for stored in reader.sources_akin_to(source.fingerprint) if _relation(reader, stored, source, chunks)
    ]
    copies = [int(stored.source.place.get("copy", 1)) for stored in (*reader.sources_with(source.digest), *akin)]
    return {"copy": str(max(copies) + 1)} if copies else {}


def _relation(
    reader: Reader, stored: StoredSource, source: Source, chunks: Iterable[Chunk] | None
) -> Literal["same", "shorter", "grown"] | None:
    old = stored.source
    if old.size == source.size:
        return "same" if old.digest == source.digest else None
    if old.size < source.size:
        return "grown" if _starts(old, source, chunks) else None
    return "shorter" if _starts(source, old, reader.chunks(old.digest) if stored.kept else None) else None


def _starts(short: Source, long: Source, long_chunks: Iterable[Chunk] | None) -> bool:
    if long_chunks is not None:
        return digest_of(decompressed(long_chunks), short.size) == short.digest
    # With no copy to compare against, whole lines that all agree have to do. Equal fingerprints prove too little.
    return len(short.fingerprint) in range(1, len(long.fingerprint)) and long.fingerprint.startswith(short.fingerprint)


def _may_share_place(reader: Reader, stored: StoredSource, source: Source) -> bool:
    old = stored.source.place
    if "copy" in source.place:
        return old == source.place
    if source.location and stored.source.location == source.location:
        return True
    for key, named in source.place.items():
        if key in old and old[key] != named:
            return False
        if key not in old and not _flags_agree(reader, stored.id, key, named):
            return False
    return True


def _flags_agree(reader: Reader, source_id: int, key: str, named: str) -> bool:
    """Whether the stored runs, whose path named nothing, were not given some other commit or device."""
    headers = reader.headers_from([source_id])
    contexts = reader.contexts(header.context_id for header in headers)
    given = [header for header in headers if key in contexts[header.context_id].origins]
    if key == "hardware":
        workloads = reader.workloads(header.workload_id for header in given)
        return all(workload.hardware in (None, named) for workload in workloads.values())
    commits = reader.commits(header.commit_id for header in given if header.commit_id)
    return all(same_commit(known.commit.name, named) or known.commit.tag == named for known in commits.values())
