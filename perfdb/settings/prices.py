"""The `prices` section: what each device costs for an hour."""

import re
from typing import NamedTuple

from perfdb.settings.file import Setting
from perfdb.terms.hardware import device_name

_PRICE = r"([$€£¥]?) ?(\d+(?:\.\d*)?|\.\d+) ?([$€£¥]?) ?(?:/ ?(?:h|hr|hour))?"
_OTHER_MODELS = {"ti", "super", "laptop", "mobile", "max", "xt", "xtx", "d", "ada", "+"}
"""Words that make a name another product's: an RTX 4070 Ti is not an RTX 4070 with more said about it."""


class Prices(NamedTuple):
    """The price of one device for an hour, by the words of its name."""

    section: Setting
    hourly: dict[frozenset[str], float]
    currency: str = "$"

    def of(self, hardware: str) -> float | None:
        """The price under the fullest name that fits: `A100` covers `A100 SXM4 80GB`, and `L40` never `L40S`."""
        words = _words(hardware)
        fitting = [name for name in self.hourly if name <= words and not (words - name) & _OTHER_MODELS]
        most = max(map(len, fitting), default=0)
        found = {self.hourly[name] for name in fitting if len(name) == most}
        if len(found) > 1:
            self.section.refuse(f"two entries fit {hardware}. Give it a price under its full name.")
        return found.pop() if found else None


def prices(settings: Setting) -> Prices:
    """Reads the `prices` section, and refuses any mistake in it."""
    section, hourly, currencies = settings["prices"], dict[frozenset[str], float](), set[str]()
    for name, entry in section.items():
        found = re.fullmatch(_PRICE, entry.text().strip())
        if not found or not float(found[2]):
            entry.refuse(f"expected the price of one device for an hour, such as 1.80, not {entry.text('nothing')}.")
        if not (words := _words(name)):
            entry.refuse("expected the name of a device, such as L40S.")
        if hourly.setdefault(words, float(found[2])) != float(found[2]):
            entry.refuse("this device has a price already, under another spelling.")
        currencies.update(found[1], found[3])
    if len(currencies) > 1:
        section.refuse(f"they are in {' and '.join(sorted(currencies))}. Give them all in one currency.")
    return Prices(section, hourly, *currencies)


def _words(name: str) -> frozenset[str]:
    spelled = re.sub(r"\b([rg]tx)(?=\d)", r"\1 ", device_name(name).lower())
    return frozenset(re.findall(r"[^\W_]+|\+", spelled))
