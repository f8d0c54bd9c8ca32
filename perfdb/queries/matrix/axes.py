"""Decides what each key does in a table: go across, go down, be tuned, or stay at its usual value."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence

from perfdb.queries.matrix.keys import NAMES, STACK, WORK, Facts, followers, identity, is_known, is_tuned, varying
from perfdb.queries.matrix.standings import Standing
from perfdb.records import Param
from perfdb.terms.params import DEVICE_COUNTS

_FEW = 3
"""An experiment is on the side if it was made for at most one in this many."""
_TWO_SCREENS = 60
_MOST_COLUMNS = 8


def usual_columns(among: Collection[Facts], taken: Collection[str]) -> list[str]:
    """The axis that varies: the device, or else the software, or else a param that most benchmarks sweep."""
    keys = [key for key in varying(among) if key not in taken and key != "benchmark"]
    reach = Counter({key: _benchmarks_varying(among, key) for key in keys})
    benchmarks = len({facts.get("benchmark") for facts in among})
    software = max((key for key in STACK if key in keys), key=reach.__getitem__, default="")
    if reach["hardware"] and 2 * reach["hardware"] >= reach[software]:
        return ["hardware"]
    if software and 2 * reach[software] >= benchmarks:
        return ["backend" if "backend" not in taken else software]
    if "hardware" in keys:
        return ["hardware"]
    swept = [key for key in keys if 2 * reach[key] >= benchmarks]
    swept = [key for key in swept if len({facts.get(key) for facts in among}) <= _MOST_COLUMNS or not is_known(key)]
    swept = [key for key in swept if _benchmarks_parted(among, key, followers(among, [key])) * 2 >= benchmarks]
    choice = min(swept, key=lambda key: (key != "precision", key in WORK, not is_known(key)), default=None)
    return [choice or next((key for key in ("hardware", "backend", "benchmark") if key not in taken), "hardware")]


def with_builds(among: Collection[Facts], columns: Sequence[str], taken: Collection[str]) -> list[str]:
    """Adds to an axis of software the keys that part it further, as two drivers do for one provider.

    Each value of such a key belongs to one column, so in the rows it would leave the other columns empty.
    """
    found = list(columns)
    if not set(columns) & set(STACK):
        return found
    benchmarks = len({facts.get("benchmark") for facts in among})
    for key in varying(among):
        if key in found or key in taken or is_known(key):
            continue
        homes = {(facts.get(key), tuple(map(facts.get, found))) for facts in among}
        stated = [value for value, _ in homes if value is not None]
        is_nested = len(stated) == len(set(stated)) and (key in STACK or len({home for _, home in homes}) > 1)
        reach = _benchmarks_varying(among, key) if key in STACK else _benchmarks_parted(among, key, ())
        if is_nested and 2 * reach >= benchmarks:
            found.append(key)
    return found


def entrants_choices(among: Collection[Standing], *, per_device: bool) -> list[str]:
    """In a published ranking each entry is a `system` that brings its own software, precision and size."""
    if not among or not all("system" in one.facts and one.series.better for one in among):
        return []
    keys = ["system", "precision", "backend", *(DEVICE_COUNTS if per_device else ["nodes"])]
    return [key for key in keys if key == "backend" or any(key in one.facts for one in among)]


def held_at_usual(
    among: Sequence[Standing], free: Collection[str], aside: Collection[str]
) -> tuple[dict[str, Param | None], list[Standing]]:
    """Leaves out side experiments. Gives the usual value of each key that they vary, and the results that remain.

    `free` keys were asked for, and `aside` keys tell no rows apart.
    """
    held: dict[str, Param | None] = {}
    kept = list(among)
    keys = [key for key in varying([one.facts for one in among]) if key not in (*NAMES, "backend", *free, *aside)]
    for key in keys:
        usual, side = _side_experiments(kept, key, aside)
        if side:
            held[key], kept = usual, [one for one in kept if one not in side]
    # Work that grows from nothing, such as the depth of a context, is mostly published for nothing.
    for key in (key for key in keys if key in WORK):
        plain = {one.facts.get("benchmark") for one in kept if one.facts.get(key) == 0}
        if plain and len({identity(one.facts, {*free, *aside}) for one in kept}) > _TWO_SCREENS:
            held[key] = 0
            kept = [one for one in kept if not one.facts.get(key) or one.facts.get("benchmark") not in plain]
    return held, kept


def tuned_keys(among: Collection[Facts], columns: Sequence[str]) -> list[str]:
    """For one piece of work, the settings that each column chose for itself, so that no value of them fills a row."""
    found = []
    for key in filter(is_tuned, varying(among)):
        tried = {(tuple(map(facts.get, columns)), facts[key]) for facts in among if key in facts}
        stating, sharing = len({column for column, _ in tried}), Counter(value for _, value in tried)
        has_one_each = len(tried) == stating and len(sharing) > 1
        if key not in columns and stating > 1 and (has_one_each or 2 * max(sharing.values()) <= stating):
            found.append(key)
    return found


def _side_experiments(
    among: Sequence[Standing], key: str, aside: Collection[str]
) -> tuple[Param | None, set[Standing]]:
    """A value is left out of a benchmark only if each result that has it has a twin at the usual value to show."""
    stating = {one.facts.get("benchmark") for one in among if key in one.facts}
    concerned = [one for one in among if one.facts.get("benchmark") in stating or key in STACK]
    ignored = {key, *aside, *followers([one.facts for one in concerned], [key])}
    twins = defaultdict(list)
    for one in concerned:
        twins[identity(one.facts, ignored)].append(one)
    tried = [{one.facts.get(key) for one in some} for some in twins.values()]
    if not tried or _FEW * sum(len(values) > 1 for values in tried) > len(tried):
        return None, set()
    ((usual, times),) = Counter(value for values in tried for value in values).most_common(1)
    if 2 * times <= len(tried):
        return None, set()
    needed = set()
    for some in twins.values():
        shown = [one for one in some if one.value is not None and one.allowed]
        if not any(one.facts.get(key) == usual for one in shown):
            stand_ins = shown if any(one.facts.get(key) == usual for one in some) else some
            needed |= {(one.facts.get("benchmark"), one.facts.get(key)) for one in stand_ins}
    unusual = (one for one in concerned if one.facts.get(key) != usual)
    return usual, {one for one in unusual if (one.facts.get("benchmark"), one.facts.get(key)) not in needed}


def _benchmarks_varying(among: Collection[Facts], key: str) -> int:
    values = Counter(name for name, _ in {(facts.get("benchmark"), facts.get(key)) for facts in among})
    return sum(number > 1 for number in values.values())


def _benchmarks_parted(among: Collection[Facts], key: str, aside: Collection[str]) -> int:
    """How many benchmarks have two results that only this key tells apart."""
    ignored = {key, *aside}
    values = Counter(rest for rest, _ in {(identity(facts, ignored), facts.get(key)) for facts in among})
    return len({dict(rest).get("benchmark") for rest, number in values.items() if number > 1})
