"""The one module that uses Vega: its specs, its code for a page, and pictures drawn with no browser."""

from collections.abc import Mapping, Sequence
from functools import cache
from importlib.metadata import version
from importlib.resources import files
from importlib.util import find_spec
from textwrap import wrap
from typing import Any

import orjson
import yaml

from perfdb.errors import MissingExtraError
from perfdb.report.web.chart_data import AnyChart, chart_data
from perfdb.report.web.palette import LIGHT
from perfdb.safety.text import plain, shorten
from perfdb.store.cache import Cache

KINDS = ("line", "lines", "scatter", "bars")
_SLIDE = {"width": 960, "height": 540, "padding": 28, "background": LIGHT["card"]}
"""16:9. A PNG has twice as many pixels each way."""
_SLIDE_TEXT, _PAGE_TEXT = 15, 12
_LONGEST_HEADING, _TITLE_LETTERS, _LINE_LETTERS = 220, 76, 120
_NOT_IN_XML = {0xFFFE: None, 0xFFFF: None}


def can_draw() -> bool:
    """Whether the extra that holds Vega is installed."""
    return find_spec("vl_convert") is not None


def check_can_draw() -> None:
    """Raise an error that says how to install Vega, if it is missing."""
    if not can_draw():
        raise MissingExtraError("A report", "report")


def spec(kind: str, inks: Mapping[str, str], text_size: int = _PAGE_TEXT) -> dict[str, Any]:
    """The spec for one kind of chart. It lacks only a width, and a first signal `chart` that holds the data."""
    own = _read("line" if kind == "lines" else kind)
    if kind == "line":
        own = own | {"legends": []}  # Vega cannot lay out a legend that has no entry.
    common = _read("common")
    given = [{"name": "ink", "value": dict(inks)}, {"name": "em", "value": text_size}, *common["signals"]]
    return common | own | {"signals": [*given, *own["signals"]]}


def library() -> str:
    """Vega's JavaScript, for a page. Bundling it takes two seconds, so it is kept in the user's cache."""
    kept = Cache("vega", version("vl-convert-python"))
    if found := kept.get(0, 1):
        return found[0].decode()
    import vl_convert

    code = vl_convert.javascript_bundle("window.vegaEmbed = vegaEmbed;")
    kept.put(0, [code.encode()])
    return code


def inline_svg(chart: AnyChart, inks: Mapping[str, str], width: int) -> str:
    """The chart as an `svg` element."""
    import vl_convert

    return vl_convert.vega_to_svg(_as_json(_filled(chart, inks, _PAGE_TEXT) | {"width": width}), allowed_base_urls=[])


def slide(chart: AnyChart, headings: Sequence[str], format: str) -> str | bytes:
    """The chart under a title and any lesser lines, as the content of an `svg` or a `png` file."""
    import vl_convert

    first, *rest = (shorten(plain(line), _LONGEST_HEADING) for line in headings)
    title = {
        "text": wrap(first, _TITLE_LETTERS),
        "subtitle": [one for line in rest for one in wrap(line, _LINE_LETTERS)],
    }
    whole = _filled(chart, LIGHT, _SLIDE_TEXT) | _SLIDE | {"title": title}
    text = _as_json(whole | {"autosize": {"type": "fit", "contains": "padding"}})
    if format == "svg":
        return vl_convert.vega_to_svg(text, allowed_base_urls=[])
    return vl_convert.vega_to_png(text, scale=2, allowed_base_urls=[])


def _filled(chart: AnyChart, inks: Mapping[str, str], text_size: int) -> dict[str, Any]:
    data = chart_data(chart)
    empty = spec(data["kind"], inks, text_size)
    return empty | {"signals": [{"name": "chart", "value": data}, *empty["signals"]]}


def _as_json(whole: Mapping[str, Any]) -> str:
    return orjson.dumps(whole).decode().translate(_NOT_IN_XML)


@cache
def _read(name: str) -> dict[str, Any]:
    return dict(yaml.safe_load(files("perfdb.report.web").joinpath("specs", f"{name}.yaml").read_text("utf-8")))
