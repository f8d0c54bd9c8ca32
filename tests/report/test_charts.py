import math
import random

import pytest

from perfdb.report.charts import Bar, BarChart, Chart, Histogram, Histograms, Mark, Trace
from perfdb.report.layouts.browse.show import thinned
from perfdb.report.renderers.bars import draw_bars, draw_histograms
from perfdb.report.renderers.plot import draw


def chart(values, unit="s", **more):
    return Chart(tuple(f"c{i}" for i in range(len(values))), (Trace(tuple(values)),), unit, **more)


def is_braille(letter):
    return "\u2800" < letter <= "\u28ff"


def test_a_point_stands_on_the_row_whose_label_is_its_value():
    drawing = draw(chart([0.010, 0.020, 0.030, 0.040]), 60, 12)
    rows = {line.split("┤")[0].strip(): line for line in drawing.lines() if "┤" in line}
    assert [rows[f"{ms} ms"].index("•") for ms in (10, 20, 30, 40)] == list(drawing.columns)


def test_the_line_is_left_open_at_a_failure_which_is_marked():
    drawing = draw(chart([1, 2, None, 2, 1], marks=(Mark(2, "!", "bad"),)), 60, 12)
    canvas, (first, left, failed, right, _) = drawing.lines()[:-2], drawing.columns
    assert canvas[-1][failed] == "!"
    assert any(is_braille(letter) for line in canvas for letter in line[first:left])
    assert not any(is_braille(letter) for line in canvas for letter in line[left + 1 : right])


def test_thinning_keeps_a_lone_spike():
    values = [10.0] * 20_000
    values[12_345] = 40.0
    drawing = draw(chart(values), 80, 12)
    assert drawing.lines()[0].startswith("40 s")
    assert is_braille(drawing.lines()[0][drawing.columns[12_345]])


def test_slight_noise_is_drawn_flat():
    assert sum("•" in line for line in draw(chart([100, 100.01, 100.02]), 60, 12).lines()) <= 2


def test_the_cursor_marks_its_point_and_always_has_its_label():
    drawing = draw(chart(range(1, 200)), 60, 12, cursor=77)
    assert [line.index("◆") for line in drawing.lines() if "◆" in line] == [drawing.columns[77]]
    assert "c77" in drawing.lines()[-1]


def test_an_axis_from_zero_starts_at_zero():
    assert draw(chart([50, 51], from_zero=True), 60, 12).lines()[-3].split("┤")[0].strip() == "0 s"


@pytest.mark.parametrize("seed", range(4))
def test_any_values_give_a_drawing_of_the_size_asked(seed):
    odd = [None, math.nan, math.inf, -math.inf, 0, -1, 3.5, 1.7e308, -1.7e308, 5e-324, 1e-299, 1e-9, 1e15]
    chance = random.Random(seed)
    for _ in range(60):
        values = chance.choices(odd, k=chance.randint(1, 5))
        width, height = chance.randint(50, 130), chance.randint(5, 30)
        lines = draw(chart(values, chance.choice(["s", "B", ""])), width, height, cursor=0).lines()
        assert len(lines) == height, values
        assert max(map(len, lines)) <= width


def test_a_log_axis_spaces_powers_evenly_and_leaves_out_zero():
    drawing = draw(chart([1, 10, 100, 0], log=True), 60, 9)
    rows = {line.split("┤")[0].strip(): line for line in drawing.lines() if "┤" in line}
    assert [y for y, line in enumerate(drawing.lines()) if "•" in line] == [0, 3, 6]
    assert rows["100.0 s"].index("•") == drawing.columns[2]


def test_without_braille_a_line_is_dotted():
    text = "".join(draw(chart([1, 3, 2]), 60, 12, braille=False).lines())
    assert "·" in text
    assert not any(map(is_braille, text))


def test_a_caption_never_hides_a_point():
    lines = draw(chart([1, 1, 2, 2, 2], marks=(Mark(2, "✗", "bad", "+100%"),)), 40, 12).lines()
    assert ("".join(lines).count("•"), "+100%" in "".join(lines)) == (5, True)


def test_bars_start_at_zero_and_what_is_not_finite_has_none():
    bars = [Bar("a", 10, "x"), Bar("b", 5, "x"), Bar("c", math.inf, "x"), Bar("d", None, "x")]
    assert [line.count("█") for line in draw_bars(BarChart(bars), 45, 4).lines()] == [40, 20, 0, 0]


def test_histograms_share_one_axis():
    sides = [Histogram("a", "", [1, 1, math.nan]), Histogram("b", "", [1, 2])]
    low, high, *_ = draw_histograms(Histograms(sides, "s"), 60, 4).lines()
    assert low.index("▆") == high.index("▆") < high.rindex("▆")


def test_thinned_samples_keep_the_extremes_and_what_is_not_finite():
    samples = [1.0] * 50_000
    samples[77], samples[30_001], samples[30_002] = -4, math.nan, 9
    kept = thinned(samples)
    assert len(kept) < 1100
    assert {0, 77, 30_001, 30_002, 49_999} <= set(kept)
