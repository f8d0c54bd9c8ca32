"""The scalars and hyperparameters in a TensorBoard event file."""

import os
import struct
from collections.abc import Iterator
from typing import IO, Any

_HEADER = struct.Struct("<QI")
_CHECKSUM = struct.Struct("<I")
_LARGEST_OF_SCALARS = 2**20
"""A larger event is a graph, an image or a video."""
_DT_DOUBLE = 2


def is_event_file(head: bytes) -> bool:
    """Whether the first record is an event, which opens with its time and most often names the file's version."""
    is_framed = head[3:8] == bytes(5) and head[12:13] == b"\t"
    return is_framed and (b"brain.Event:" in head[:64] or head[:3] == b"\t\0\0")


def entries(stream: IO[bytes]) -> Iterator[dict[str, object]]:
    """The file's transcript. One file is one run."""
    from tensorboard.compat.proto.event_pb2 import Event
    from tensorboard.compat.tensorflow_stub.pywrap_tensorflow import masked_crc32c

    plugins: dict[str, str] = {}
    for number, (data, checksum) in enumerate(_records(stream)):
        # The library's checksum takes a second for two megabytes, so only events that give something are checked.
        event = _parsed(Event, data)
        found = list(_entries_in(event, plugins)) if event else []
        if not event or (found and masked_crc32c(data) != checksum):
            yield {"damaged": True}
            return
        if number == 0:
            yield {"tracker": "tensorboard", "time": event.wall_time}
        yield from found


def _records(stream: IO[bytes]) -> Iterator[tuple[bytes, int]]:
    """Each whole record with its checksum. The library's own reader takes only a path, and reads every image."""
    size = stream.seek(0, os.SEEK_END)
    stream.seek(0)
    while len(header := stream.read(_HEADER.size)) == _HEADER.size:
        length = _HEADER.unpack(header)[0]
        if stream.tell() + length + _CHECKSUM.size > size:
            return
        if length > _LARGEST_OF_SCALARS:
            stream.seek(length + _CHECKSUM.size, os.SEEK_CUR)
        else:
            yield stream.read(length), _CHECKSUM.unpack(stream.read(_CHECKSUM.size))[0]


def _parsed(kind: Any, data: bytes) -> Any:
    from google.protobuf.message import DecodeError

    try:
        return kind.FromString(data)
    except DecodeError:
        return None


def _entries_in(event: Any, plugins: dict[str, str]) -> Iterator[dict[str, object]]:
    from tensorboard.plugins.hparams import metadata
    from tensorboard.util.tensor_util import make_ndarray

    for value in event.summary.value:
        # Only a tag's first value need say what kind it is.
        plugin = plugins.setdefault(value.tag, value.metadata.plugin_data.plugin_name)
        if value.HasField("simple_value"):
            yield {"tag": value.tag, "step": event.step, "value": _as_logged(value.simple_value)}
        elif plugin == "scalars" and (array := make_ndarray(value.tensor)).size == 1:
            number = array.item() if value.tensor.dtype == _DT_DOUBLE else _as_logged(array.item())
            yield {"tag": value.tag, "step": event.step, "value": number}
        elif value.tag == metadata.SESSION_START_INFO_TAG:
            start = metadata.parse_session_start_info_plugin_data(value.metadata.plugin_data.content)
            yield {"params": {name: _setting(start.hparams[name]) for name in sorted(start.hparams)}}


def _as_logged(number: float) -> float:
    """The shortest decimal of a 32-bit float, so that 0.1 does not come back as 0.10000000149."""
    import numpy

    return float(str(numpy.float32(number)))


def _setting(value: Any) -> object:
    kind = value.WhichOneof("kind")
    return getattr(value, kind) if kind in ("number_value", "string_value", "bool_value") else None
