"""What every Graphcore run has in common. No output names the IPU's model."""

import re

BACKEND = "poplar"
HARDWARE = "IPU"

_MARKS = re.compile(
    r"POPRUN \[[A-Z]\]|\[poptorch[:\]]|Graph compilation: |--> IPU \d|\bPO:(?:ENGINE|POPLAR)\b|Pop(?:lar|art) version:"
    r"|poptorch_core\.Error|poplar_exception|popart_exception|Out of memory on tile|tensorflow/compiler/plugin/poplar"
    r"|\bnum_ipus: \d"
)
_HINTS = ("POP", "op", "PO:", "IPU", "ipus", "Graph c", "on tile")


def shows_ipu(text: str) -> bool:
    """Whether the text holds something that only Graphcore's software prints."""
    return any(hint in text for hint in _HINTS) and _MARKS.search(text) is not None
