"""What a Go benchmark's name and the settings above it say of its run."""

import re
from collections.abc import Collection, Mapping

from perfdb.ingest.formats.general.privacy import notes_in
from perfdb.records import Commit, Origin, Param, Run

_SUFFIXED = re.compile(r"(.+)-(\d{1,4})")


def thread_counts(names: Collection[str]) -> set[str]:
    """The final numbers of these names that are thread counts. `Sort/size-64` may end with a number of its own."""
    endings = [found for name in names if (found := _SUFFIXED.fullmatch(name))]
    if len(endings) == len(names) and not any(found[1] in names for found in endings):
        return {found[2] for found in endings}
    return {found[2] for found in endings if found[1] in names or "/" not in found[1]}


def name_and_threads(printed: str, counts: Collection[str]) -> tuple[str, str]:
    """Splits a printed name into the benchmark's name and its count of threads, if it has one."""
    found = _SUFFIXED.fullmatch(printed)
    return (found[1], found[2]) if found and (found[2] in counts or "/" not in printed) else (printed, "")


def described(name: str, threads: str, settings: Mapping[str, str], variants: list[dict[str, str]]) -> Run:
    """A run with no results yet. A setting that differs between the lines of one name is a param; others are env."""
    params: dict[str, Param] = {"threads": threads} if threads else {}
    kept: list[str] = []
    for part in name.split("/"):
        key, _, value = part.partition("=")
        if kept and key and value and "=" not in value and key not in params:
            params[key] = value
        else:
            kept.append(part)
    # The host and the owner are the same for all of a project's packages, and `_/` starts one machine's own path.
    params["pkg"] = re.sub(r"^(?:(?:github|gitlab)\.com/[^/]+|_/.*)/", "", settings["pkg"])
    notes = notes_in({key: value for key, value in settings.items() if key not in ("pkg", "cpu", "commit")})
    params |= {key: value for key, value in notes.items() if any(other.get(key) != value for other in variants)}
    cpu, architecture = settings.get("cpu"), settings.get("goarch")
    return Run(
        benchmark="/".join(kept),
        backend="go",
        params={key: value for key, value in params.items() if value},
        hardware=cpu or (architecture and f"{architecture} CPU"),
        origins={"hardware": Origin.INFERRED} if architecture and not cpu else {},
        commit=Commit(settings["commit"].split()[0]) if "commit" in settings else None,
        env=notes,
    )
