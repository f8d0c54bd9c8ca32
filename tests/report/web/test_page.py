"""The report's page, in a real browser."""

import base64
import re

import pytest
from selenium.webdriver import ActionChains, Keys

from perfdb.report.layouts.browse.list import listing_table
from perfdb.report.renderers.cells import written

NAMES = "#histories tbody td:first-child"


@pytest.fixture(scope="module")
def _pages(tmp_path_factory):
    return tmp_path_factory.mktemp("pages")


@pytest.fixture
def page(samples, _pages, browser):
    if not (file := _pages / "samples.html").exists():
        samples.report(commit="4c09e7f..9d64e2b").save(file)
    yield file
    assert browser.complaints() == []


def test_it_shows_the_terminals_answers_with_charts_and_fetches_nothing(browser, page, samples):
    browser.visit(page, height=2000)
    assert browser.texts("h2") == ["4c09e7f..9d64e2b", "What changed", "Side by side", "Frontiers", "Histories"]
    assert browser.texts("#changes h3")[0] == "6 worse in 4c09e7f..7a3f1d4: Compute attention scores in fp32"
    assert "aten::bmm in layers.*.attn" in browser.texts("#changes td")
    first = listing_table(samples.list()).rows[0]
    assert browser.texts("#histories tbody tr:first-child td")[:5] == [written(one).text for one in first.cells[:5]]
    assert "-13.9% at 7a3f1d4" in browser.find("#changes .plot svg").text
    assert browser.execute_script("return performance.getEntriesByType('resource')") == []


def test_a_filter_and_an_order_reach_the_hidden_rows_and_are_kept_in_the_link(browser, page, samples):
    browser.visit(page)
    assert not any("yolov5s" in name for name in browser.texts(NAMES))
    browser.find("nav input").send_keys('yolo,resnet -fp16 "latency"')
    for _ in range(2):
        browser.execute_script("arguments[0].click()", browser.find("#histories th.number button"))
    rows = samples.list("yolo,resnet -fp16 metric=latency").records()
    rows.sort(key=lambda row: -row["value"])
    expected = [[row["benchmark"], row["params"]["precision"]] for row in rows]
    assert [name.split()[:2] for name in browser.texts(NAMES)] == expected
    assert browser.texts("#frontiers .card") == []

    browser.visit(page, browser.current_url.partition("#")[2])
    assert [name.split()[:2] for name in browser.texts(NAMES)] == expected


def test_a_row_opens_its_history_which_has_a_link_and_tells_of_the_commit_under_the_pointer(browser, page):
    browser.visit(page)
    browser.find("#comparison tbody a").send_keys(Keys.ENTER)
    browser.visit(page, browser.current_url.partition("#")[2])
    plot = browser.find("dialog .plot svg")
    assert browser.texts("dialog p")[1] == "✗ worse -13.9%: step in 4c09e7f..7a3f1d4"
    ActionChains(browser).move_to_element_with_offset(plot, 100 - plot.size["width"] // 2, 0).perform()
    value = browser.texts("dialog tbody tr:first-child td.number")[0]
    assert browser.texts("dialog figcaption") == [f"{value} at 07be21a · 2026-03-01 · Start the nightly suite"]
    browser.find("dialog form button").click()
    browser.find("dialog:not([open])")


def test_folded_rows_can_be_shown_and_a_frontier_tells_of_the_nearest_dot(browser, page, samples):
    browser.visit(page, "at=frontiers")
    ActionChains(browser).move_to_element(browser.find("#frontiers .plot svg")).perform()
    assert re.fullmatch(r".* · b\d+ · latency .* ms · throughput .*/s", browser.texts("#frontiers figcaption")[0])
    for button in ("#comparison p button", "#comparison [data-key=all] .more button"):
        browser.execute_script("arguments[0].click()", browser.find(button))
    assert len(browser.texts("#comparison .verdict b")) == len(samples.compare("4c09e7f..9d64e2b").rows)


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_on_a_phone_nothing_sticks_out_and_all_text_can_be_read(browser, page, scheme):
    browser.visit(page, width=360, scheme=scheme)
    assert browser.execute_script("return document.documentElement.scrollWidth") == 360
    paper, *inks = browser.execute_script(
        "const style = (one) => getComputedStyle(one), cells = [...document.querySelectorAll('td, th, h3, p')];"
        "return [style(document.querySelector('.card')).backgroundColor, ...new Set(cells.map((c) => style(c).color))]"
    )
    assert (luminance(paper) > 0.5) == (scheme == "light")
    for ink in inks:
        dark, light = sorted(luminance(colour) + 0.05 for colour in (paper, ink))
        assert light / dark >= 4.5, ink


def luminance(colour):
    channels = [((int(level) / 255 + 0.055) / 1.055) ** 2.4 for level in re.findall(r"\d+", colour)]
    return 0.2126 * channels[0] + 0.7152 * channels[1] + 0.0722 * channels[2]


def test_paper_gets_the_charts_and_rows_that_were_never_scrolled_to(browser, page, samples):
    browser.visit(page, height=300)
    assert browser.texts("#frontiers .plot svg") == []
    assert base64.b64decode(browser.print_page()).startswith(b"%PDF")
    assert len(browser.texts("#frontiers .plot svg")) == len(browser.texts("#frontiers figure")) > 0
    assert len(browser.texts(NAMES)) == len(samples.list().rows)


def test_text_from_a_log_stays_text(browser, db, hostile, folder):
    db.report().save("report.html", title="</title><script>window.broken=1</script>")
    browser.visit(folder / "report.html")
    assert "at v1.6<i>" in browser.find("#changes .plot svg").text
    browser.find("#changes tbody a").click()
    assert hostile["unit"] in browser.find("dialog .plot svg").text
    assert all(hostile[key] in browser.texts("dialog p")[0] for key in ("benchmark", "hardware", "metric"))
    assert browser.title.startswith("</title>")
    assert browser.execute_script("return [window.broken, document.querySelector('img, i, u')]") == [None, None]
    assert browser.complaints() == []


def test_the_policy_stops_any_script_but_its_own(browser, page):
    browser.visit(page)
    browser.execute_script(
        "document.head.append(Object.assign(document.createElement('script'), {text: 'window.broken = 1'}))"
    )
    assert browser.execute_script("return window.broken") is None
    assert "Content Security Policy" in browser.complaints()[0]
