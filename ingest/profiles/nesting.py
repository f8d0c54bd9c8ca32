"""Works out what ran inside what. A trace only implies it, by time within one thread."""

from array import array
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from perfdb.ingest.profiles.spans import NONE, SpanLabel, Track
from perfdb.profiles import Site

Times = NDArray[np.float64]
Indexes = NDArray[np.int32]
OUTSIDE = 0
"""The index of the site that lies outside every span."""
_PAGE = 2**16


class Ownership(NamedTuple):
    """Whose a thread or stream is: from each time on, that site's. It starts at minus infinity."""

    times: Times
    sites: Indexes

    def at(self, times: Times) -> Indexes:
        """The site at each of these times."""
        return self.sites[np.searchsorted(self.times, times, side="right") - 1]


class NestedThread(NamedTuple):
    """One thread of the host."""

    timeline: Ownership
    """Of its innermost span."""
    starts: Times
    """Of each span, in order."""
    sites: Indexes
    """Of each span."""
    outermost: Indexes
    """The positions of the modules and operators that lie inside no other."""


class Nesting:
    """Gives each span its site. The sites are shared by all the threads of a trace."""

    def __init__(self, labels: Sequence[SpanLabel]) -> None:
        self._labels = labels
        self.sites = [Site()]
        self.is_operator = [False]
        self._is_bare = [True]
        self._numbers = {(Site(), False): OUTSIDE}
        self._children: dict[tuple[int, int], int] = {}
        self._forward: dict[int, int] = {}

    def nested(self, track: Track, *, is_main: bool) -> NestedThread:
        """The main thread comes first, so that a backward operator finds the module of its forward one."""
        starts, lengths = np.frombuffer(track.starts), np.frombuffer(track.lengths)
        order = np.lexsort((-lengths, starts))
        columns = starts, lengths, np.frombuffer(track.labels, np.int32), np.frombuffer(track.links, np.int64)
        times, owners, sites, outermost = array("d", [-np.inf]), array("i", [OUTSIDE]), array("i"), array("i")
        stack, children, labels = [(np.inf, OUTSIDE)], self._children, self._labels
        for first in range(0, len(order), _PAGE):
            page = [column[order[first : first + _PAGE]].tolist() for column in columns]
            for start, length, label, link in zip(*page, strict=True):
                # Times are rounded, so a span lies in another only if that one lasts past its middle.
                while stack[-1][0] <= start + length / 2:
                    end = stack.pop()[0]
                    times.append(end if end < start else start)
                    owners.append(stack[-1][1])
                parent = stack[-1][1]
                if link != NONE and labels[label].role == "backward" and link in self._forward:
                    parent = self.number(Site(self.sites[self._forward[link]].modules), False)
                if (site := children.get((parent, label))) is None:
                    site = children[parent, label] = self._child(parent, labels[label])
                if link != NONE and is_main and labels[label].role == "operator":
                    self._forward[link] = site
                if self._is_bare[stack[-1][1]] and labels[label].role != "function":
                    outermost.append(len(sites))
                stack.append((start + length, site))
                times.append(start)
                owners.append(site)
                sites.append(site)
        while len(stack) > 1:
            times.append(stack.pop()[0])
            owners.append(stack[-1][1])
        # A span that outlasts the one around it would otherwise turn time back.
        ordered = np.maximum.accumulate(np.frombuffer(times), out=np.frombuffer(times))
        timeline = Ownership(ordered, np.frombuffer(owners, np.int32))
        return NestedThread(timeline, starts[order], np.frombuffer(sites, np.int32), np.array(outermost, np.int32))

    def number(self, site: Site, is_operator: bool) -> int:
        """The index of a site, which is added if it is new."""
        if (site, is_operator) not in self._numbers:
            self._numbers[site, is_operator] = len(self.sites)
            self.sites.append(site)
            self.is_operator.append(is_operator)
            self._is_bare.append(not is_operator and not site.modules)
        return self._numbers[site, is_operator]

    def _child(self, parent: int, label: SpanLabel) -> int:
        around, in_operator = self.sites[parent], self.is_operator[parent]
        if label.role == "module":
            return self.number(Site((*around.modules, label.name)), False)
        if label.role == "function":
            # It is no call of the operator around it, though its time is that operator's.
            site = around._replace(inputs="") if in_operator else Site(around.modules, operator=label.name)
            return self.number(site, in_operator)
        caller = (around.caller or around.operator) if in_operator else ""
        site = Site(label.modules or around.modules, caller * (caller != label.name), label.name, label.inputs)
        return self.number(site, True)
