"""The spans of a trace as columns of numbers, which take a tenth of the memory that their events would."""

from array import array
from collections import defaultdict
from typing import Literal, NamedTuple

Thread = tuple[object, object]
"""A process and a thread, or a device and a stream."""
NONE = -1


class SpanLabel(NamedTuple):
    """What a span on the host is."""

    role: Literal["operator", "backward", "module", "function"]
    """`module` also stands for a user's annotation; `backward` is an operator that undoes a forward one."""
    name: str
    inputs: str = ""
    modules: tuple[str, ...] = ()
    """For a profiler that states them with the operator."""


class Track:
    """The spans of one thread or stream, in microseconds and in the order of the file."""

    def __init__(self) -> None:
        self.starts, self.lengths = array("d"), array("d")
        self.labels = array("i")
        """Indexes into `Spans.labels`, or for a stream into `Spans.kernels`."""
        self.links = array("q")
        """What ties a kernel to its launch, or a backward operator to its forward one."""

    def add(self, start: float, length: float, label: int, link: int) -> None:
        """Adds one span."""
        self.starts.append(start)
        self.lengths.append(length)
        self.labels.append(label)
        self.links.append(link)


class Spans:
    """All that is kept of a trace while it is read."""

    def __init__(self) -> None:
        self.threads: dict[Thread, Track] = defaultdict(Track)
        self.streams: dict[Thread, Track] = defaultdict(Track)
        self.launches: dict[Thread, Track] = defaultdict(Track)
        self.steps: dict[Thread, list[tuple[float, float]]] = defaultdict(list)
        """The start and end of each marked step."""
        self.starts_cold = False
        """Whether the first marked step is the first that the program ran."""
        self.labels: list[SpanLabel] = []
        self.kernels: dict[str, int] = {}

    def label(self, label: SpanLabel) -> int:
        """Adds a label, and gives its index."""
        self.labels.append(label)
        return len(self.labels) - 1

    def kernel(self, name: str) -> int:
        """The index of a kernel's name."""
        return self.kernels.setdefault(name, len(self.kernels))
