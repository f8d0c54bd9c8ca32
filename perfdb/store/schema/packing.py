"""How records are laid out in columns."""

import math
import sys
from array import array
from collections.abc import Mapping, Sequence
from functools import cache

import orjson

from perfdb.records import Better, FormerNames, Origin, Result
from perfdb.store.schema import decimals

HIGHER, LOWER, EXACT, INDEPENDENT, DERIVED, PAGED = 1, 2, 4, 8, 16, 32
PACKED_COLUMNS = {"samples": "d", "steps": "d", "sample_lines": "I"}
_RENAMED_FROM = ""
"""A key among a run's origins that no param can have."""
_LN_2 = math.log(2)
_DIRECTION_BITS = {"higher": HIGHER, "lower": LOWER, None: 0}
_DIRECTIONS: dict[int, Better] = {HIGHER: "higher", LOWER: "lower"}


@cache
def flags_of(better: Better | None, exact: bool, independent: bool, derived: bool) -> int:
    """A result's direction and switches, as the bits of one integer."""
    return _DIRECTION_BITS[better] | exact * EXACT | independent * INDEPENDENT | derived * DERIVED


@cache
def switches_in(flags: int) -> tuple[Better | None, bool, bool, bool]:
    """The inverse of `flags_of`."""
    return direction_in(flags), bool(flags & EXACT), bool(flags & INDEPENDENT), bool(flags & DERIVED)


def direction_in(flags: int) -> Better | None:
    """Which way is better; None if the bits say neither, or both."""
    return _DIRECTIONS.get(flags & (HIGHER | LOWER))


def pages_digest(result_id: int, column: str) -> str:
    """Names the chunks that hold a PAGED result's column, which is too long to be one value in memory."""
    return f"{column}:{result_id}"


def pack(values: Sequence[float], typecode: str = "d") -> bytes | None:
    """Little-endian doubles, or 32-bit unsigned integers for typecode `I`."""
    if not values:
        return None
    if sys.byteorder == "little" and isinstance(values, array) and values.typecode == typecode:
        return values.tobytes()
    packed = array(typecode, values)
    if sys.byteorder == "big":
        packed.byteswap()
    return packed.tobytes()


def unpack(data: bytes | None, typecode: str = "d") -> Sequence[float]:
    """The inverse of `pack`, also after `decimals.shrunk`."""
    if not data:
        return ()
    if decimals.is_shrunk(data):
        return decimals.restored(data)
    values = array(typecode, bytes(data))
    if sys.byteorder == "big":
        values.byteswap()
    return values


def spread_of(result: Result) -> float | None:
    """The standard deviation of ln(sample), kept beside the value so that verdicts never unpack samples."""
    if (count := len(result.samples) - result.warmup) < 2:
        return None
    try:
        # A thousand evenly spaced samples give a deviation to about 2%. log2 is the cheapest logarithm to call.
        logs = list(map(math.log2, result.samples[result.warmup :: 1 + count // 2000]))
    except ValueError:
        return None
    count = len(logs)
    spread = _LN_2 * math.dist(logs, [sum(logs) / count] * count) / math.sqrt(count - 1)
    return spread if math.isfinite(spread) else None


def to_json(value: object) -> str:
    """JSON with sorted keys, so that equal values give equal text."""
    return orjson.dumps(value, option=orjson.OPT_SORT_KEYS).decode()


def pack_origins(origins: Mapping[str, Origin], renamed_from: FormerNames) -> str:
    """A run's origins and former names, as one JSON text."""
    return to_json({**origins, _RENAMED_FROM: renamed_from} if renamed_from else origins)


def unpack_origins(text: str) -> tuple[dict[str, Origin], FormerNames]:
    """The inverse of `pack_origins`."""
    origins = orjson.loads(text)
    renamed_from = tuple((key, name, Origin(origin)) for key, name, origin in origins.pop(_RENAMED_FROM, ()))
    return {key: Origin(name) for key, name in origins.items()}, renamed_from
