"""Stores profiles, and joins each to the log beside it.

The join is worked out afresh from all that a folder has given, so it does not matter which file came first.
"""

import hashlib
import math
import posixpath
import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from perfdb.git import same_commit
from perfdb.ingest.context.from_folder import Surroundings, without_compression
from perfdb.ingest.context.from_path import stem
from perfdb.ingest.context.precedence import Flags, is_same, name_of
from perfdb.ingest.files.find import Found
from perfdb.profiles import Profile, ProfileFile, StoredProfile
from perfdb.records import Notice, Origin, Param, Source
from perfdb.settings.context import ENV
from perfdb.store.reads.reader import Reader
from perfdb.store.writer import Writer
from perfdb.terms.filters import Term

_UNCLEAR = "several logs lie beside it, so it joins none. Start its name with that of its log, as in bert.trace.json."


class _Log(NamedTuple):
    id: int
    source: Source
    workloads: frozenset[int]
    """Empty if its runs were removed."""
    benchmarks: set[str]
    commits: set[str]
    """Less those that were set by hand, which a profile cannot know of."""


def store_profile(
    writer: Writer,
    profile: Profile,
    found: Found | Source,
    surroundings: Surroundings,
    flags: Flags,
    log: int | None = None,
) -> bool:
    """Whether it is new. Flags fill the blanks of a known one. `log` is the source that printed it, if one did."""
    context: dict[str, Param] = {key: text for key, (text, _) in surroundings.values.items()}
    context |= {"commit": surroundings.commit.name} if surroundings.commit else {}
    context |= {key: name_of(value) for key, value in flags.values().items()}
    context = {key: value for key, value in context.items() if not key.startswith(ENV)}
    key = hashlib.sha256(profile.as_json() + repr(sorted(surroundings.place.items())).encode()).hexdigest()[:32]
    if known := writer.profile_keyed(key):
        if (
            known.file.location == found.location
            and (filled := {**context, **known.file.context}) != known.file.context
        ):
            writer.update_profile(known._replace(file=replace(known.file, context=filled)))
        return False
    file = ProfileFile(key, found.path, found.location, found.size, found.modified, context)
    writer.add_profile(file, profile, log)
    return True


def take_profiles(
    ours: Writer, theirs: Reader, profiles: Sequence[StoredProfile], source_ids: Mapping[int, int]
) -> None:
    """For a merge. `source_ids` gives our id for each of their sources. A removal on either side holds."""
    for stored in profiles:
        log = source_ids.get(stored.source_id or 0)
        known = ours.profile_keyed(stored.file.key)
        known = known or ours.add_profile(stored.file, None if stored.is_removed else theirs.profile(stored.id), log)
        log = known.source_id or log
        is_removed = known.is_removed or stored.is_removed or bool(log and not ours.has_runs(log))
        file = replace(known.file, context={**stored.file.context, **known.file.context})
        if (joined := StoredProfile(known.id, file, log, is_removed)) != known:
            ours.update_profile(joined)


def profiles_named_by(reader: Reader, terms: Sequence[Term]) -> list[StoredProfile]:
    """Only a filter that does nothing but name files picks profiles by themselves."""
    if any(term.key != "source" for term in terms) or all(term.negated for term in terms):
        return []
    kept = (one for one in reader.profiles() if not one.is_removed)
    return [one for one in kept if all(term.accepts(one.file.path) for term in terms)]


def join_profiles(writer: Writer, locations: Collection[str] | None = None) -> list[Notice]:
    """Joins the profiles in or just below the folders of these files, or else all that have no log yet.

    Gives a warning for each that could be of several logs.
    """
    touched = None if locations is None else set(map(posixpath.dirname, locations))
    in_folder, notices = defaultdict(list), []
    for id, location in writer.source_locations().items():
        in_folder[posixpath.dirname(location)].append(id)
    logs: dict[str, list[_Log]] = {}
    for stored in writer.profiles([None] if locations is None else None):
        folder = posixpath.dirname(stored.file.location)
        near = folder, posixpath.dirname(folder)
        if stored.is_removed or not folder or (touched is not None and touched.isdisjoint(near)):
            continue
        logs |= {one: _logs(writer, in_folder[one]) for one in near if one not in logs}
        if any(log.id == stored.source_id and log.source.location == stored.file.location for log in logs[folder]):
            continue  # The log itself printed it.
        beside = [log for log in logs[folder] if _agrees(log, stored.file)]
        above = [log for log in logs[near[1]] if _agrees(log, stored.file, exactly=True)]
        if not (best := _likeliest(stored.file, beside if logs[folder] else above)):
            continue
        is_clear = (
            len({log.workloads for log in best if log.workloads}) <= 1
            or len({log.source.location for log in best}) == 1
        )
        log = min(best, key=lambda log: (_time_apart(log.source, stored.file), log.source.digest))
        if (source_id := log.id if is_clear and log.workloads else None) != stored.source_id:
            writer.update_profile(stored._replace(source_id=source_id))
        notices += [] if is_clear else [Notice(stored.file.path, _UNCLEAR)]
    return notices


def _logs(reader: Reader, source_ids: Sequence[int]) -> list[_Log]:
    runs = defaultdict(list)
    for header in reader.headers_from(source_ids):
        runs[header.source_id].append(header)
    every = [run for some in runs.values() for run in some]
    workloads, commits = (
        reader.workloads(run.workload_id for run in every),
        reader.commits(run.commit_id or 0 for run in every),
    )
    contexts, logs = reader.contexts(run.context_id for run in every), []
    for id, stored in reader.sources(source_ids).items():
        if runs[id] or not (stored.kept or reader.plans(id)):
            own = frozenset(run.workload_id for run in runs[id])
            unedited = [run for run in runs[id] if contexts[run.context_id].origins.get("commit") != Origin.EDIT]
            names = {commits[run.commit_id].commit.name for run in unedited if run.commit_id}
            logs.append(_Log(id, stored.source, own, {workloads[one].benchmark for one in own}, names))
    return logs


def _agrees(log: _Log, file: ProfileFile, *, exactly: bool = False) -> bool:
    """`exactly` is for a log in the folder above, which must be known to be of any commit that the profile names."""
    commit, device = str(file.context.get("commit", "")), str(file.context.get("hardware", ""))
    if device and not is_same("hardware", device, log.source.place.get("hardware", device)):
        return False
    if not commit or not (commits := log.commits | ({log.source.place.get("commit", "")} - {""})):
        return not (commit and exactly)
    return any(same_commit(commit, one) for one in commits)


def _likeliest(file: ProfileFile, logs: Sequence[_Log]) -> list[_Log]:
    """Those whose file or benchmark is named most like the profile."""
    words = name_words(file.path)

    def likeness(log: _Log) -> tuple[int, int, int]:
        own = name_words(log.source.path)
        named = max((len(some) for name in log.benchmarks if (some := name_words(name)) <= words), default=0)
        return len(own) * (own <= words), named, len(own & words)

    most = max(map(likeness, logs), default=None)
    return [log for log in logs if likeness(log) == most]


def name_words(path: str) -> set[str]:
    """The words of a file's name, without its endings."""
    return set(re.findall(r"[^\W_]+", stem(posixpath.basename(without_compression(path))).lower()))


def _time_apart(source: Source, file: ProfileFile) -> float:
    return math.inf if source.modified is None or file.modified is None else abs(source.modified - file.modified)
