"""Takes the README's picture from the real program, on the sample runs.

    python benchmarks/dashboard_picture.py docs/dashboard.svg

Textual's own screenshots leave braille, bars and frames to the viewer's fonts, in which they drift. Here they are
shapes, and each word is placed on its own, so the picture is the same everywhere.
"""

import argparse
import asyncio
import re
import tempfile
from collections.abc import Iterator, Sequence
from html import escape
from pathlib import Path

from rich.cells import cell_len
from rich.style import Style
from textual.app import App

import perfdb
from perfdb.tui.app import Dashboard

SAMPLES = Path(__file__).parent.parent / "sample_runs"
WIDE, HIGH, MARGIN = 9, 19, 12
_FONT = 'font-family="\'DejaVu Sans Mono\',Menlo,Consolas,monospace" font-size="14.95"'
_BRAILLE_DOTS = ((0, 0), (0, 1), (0, 2), (1, 0), (1, 1), (1, 2), (0, 3), (1, 3))
_UPWARD, _ACROSS = "▁▂▃▄▅▆▇█", "▏▎▍▌▋▊▉"
_ARMS = {
    "─": "lr",
    "│": "ud",
    "┤": "udl",
    "├": "udr",
    "┬": "lrd",
    "└": "ur",
    "╭": "dr",
    "╮": "dl",
    "╰": "ur",
    "╯": "ul",
}


def svg_of(app: App) -> str:
    width, height = app.size.width * WIDE + 2 * MARGIN, app.size.height * HIGH + 2 * MARGIN
    backs, fronts = [], []
    for y, strip in enumerate(app.screen._compositor.render_strips()):
        x = 0
        for text, style, _ in strip.simplify():
            ink, paper = _colours(style or Style())
            if paper.lower() != (app.current_theme.background or "").lower():
                backs.append(_box(x * WIDE, y * HIGH, cell_len(text) * WIDE, HIGH, paper))
            for word in re.finditer(r"[!-~]+|─+|█+|\S", text):
                left = (x + cell_len(text[: word.start()])) * WIDE
                fronts += _shapes(word[0], left, y * HIGH, ink, bold=bool(style and style.bold))
            x += cell_len(text)
    return "\n".join([
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}">',
        f'<rect width="{width}" height="{height}" rx="10" fill="{app.current_theme.background}"/>',
        f'<g transform="translate({MARGIN} {MARGIN})" shape-rendering="crispEdges" {_FONT}>',
        *backs, *fronts, "</g></svg>\n",
    ])  # fmt: skip


def _colours(style: Style) -> tuple[str, str]:
    ink, paper = (colour.get_truecolor().hex if colour else "#888888" for colour in (style.color, style.bgcolor))
    return (paper, ink) if style.reverse else (ink, paper)


def _box(x: float, y: float, width: float, height: float, colour: str) -> str:
    return f'<path d="M{x:g} {y:g}h{width:g}v{height:g}h{-width:g}z" fill="{colour}"/>'


def _shapes(word: str, x: int, y: int, ink: str, *, bold: bool) -> Iterator[str]:
    letter, width = word[0], cell_len(word) * WIDE
    if "\u2800" <= letter <= "\u28ff":
        dots = (dot for bit, dot in enumerate(_BRAILLE_DOTS) if ord(letter) >> bit & 1)
        path = "".join(
            f"M{x + (across + 0.5) * WIDE / 2:g} {y + (down + 0.5) * HIGH / 4:g}h.01" for across, down in dots
        )
        yield f'<path d="{path}" stroke="{ink}" stroke-width="2.4" stroke-linecap="round" shape-rendering="auto"/>'
    elif letter in _UPWARD:
        tall = (HIGH - 3) * (_UPWARD.index(letter) + 1) / 8
        yield _box(x, y + HIGH - 1 - tall, width, tall, ink)
    elif letter in _ACROSS:
        yield _box(x, y + 2, WIDE * (_ACROSS.index(letter) + 1) / 8, HIGH - 3, ink)
    elif letter in _ARMS:
        ends = {"l": f"H{x}", "r": f"H{x + width}", "u": f"V{y}", "d": f"V{y + HIGH}"}
        path = "".join(f"M{x + WIDE / 2:g} {y + HIGH / 2:g}{ends[arm]}" for arm in _ARMS[letter])
        yield f'<path d="{path}" stroke="{ink}"/>'
    else:
        fit = f'x="{x}" textLength="{width}"' if len(word) > 1 else f'x="{x + width / 2:g}" text-anchor="middle"'
        weight = ' font-weight="bold"' * bold
        yield f'<text {fit} y="{y + 14}" fill="{ink}"{weight}>{escape(word)}</text>'


async def take(size: tuple[int, int], keys: Sequence[str]) -> str:
    with tempfile.TemporaryDirectory() as scratch, perfdb.open(f"{scratch}/perf.db", folder=SAMPLES) as database:
        database.ingest(SAMPLES / "logs")
        app = Dashboard(database, dark=True, braille=True)
        async with app.run_test(size=size) as pilot:
            for key in (None, *keys):
                await (pilot.press(key) if key else pilot.pause())
                while not (view := app.main.view) or not view.settled or any(not w.is_finished for w in app.workers):
                    await pilot.pause()
                await pilot.pause()
            return svg_of(app)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("picture", type=Path)
    parser.add_argument("--size", type=int, nargs=2, default=(160, 36), metavar=("COLUMNS", "ROWS"))
    parser.add_argument("--keys", nargs="*", default=["o"], help="to press first, such as: 4 enter")
    given = parser.parse_args()
    given.picture.write_text(asyncio.run(take(tuple(given.size), given.keys)), encoding="utf-8")


if __name__ == "__main__":
    main()
