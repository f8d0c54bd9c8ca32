"""Times the making of a large report, and the page in Chromium.

    python benchmarks/report_speed.py SCRATCH --commits 200 --series 5000

The folder keeps its invented database for the next call. A time in the browser runs until the frame is drawn, and is
the median of five, each on a freshly loaded page. Beside it is the CPU time of the page's thread, which a busy machine
sways less.
"""

import argparse
import os
import statistics
import sys
from pathlib import Path

import measuring
import synthetic

sys.path.append(str(Path(__file__).parents[1] / "tests"))
import chromium

# The milliseconds from the action, or from the start of loading, to the first frame that has the element.
_TIMED = """
const [selector, done] = arguments, start = %s;
const look = () => requestAnimationFrame(() => setTimeout(() =>
  document.querySelector(selector) ? done(performance.now() - start) : look()));
look();
"""
_TYPE = "Object.assign(document.querySelector('nav input'), {value: 'model1 h100'}).dispatchEvent(new Event('input'))"
_CLICK = "document.querySelector('#histories %s').click()"
STEPS = {
    "open, with the first chart": ("", ".plot svg"),
    "open a history": (_CLICK % "tbody tr", "dialog .plot svg"),
    "first filter": (f"document.querySelector('dialog').close(), {_TYPE}", ".filtered:not([hidden])"),
    "sort": (_CLICK % "th.number button", "th[aria-sort]"),
}


def thread_seconds(browser: chromium.Browser) -> float:
    metrics = browser.execute_cdp_cmd("Performance.getMetrics", {})["metrics"]
    return next(one["value"] for one in metrics if one["name"] == "TaskDuration")


def visit(browser: chromium.Browser, page: Path) -> list[tuple[float, float]]:
    """The seconds and CPU seconds of each step."""
    browser.visit(page)
    costs, spent = [], 0.0
    for action, selector in STEPS.values():
        start = f"[performance.now(), {action}][0]" if action else "0"
        seconds = browser.execute_async_script(_TIMED % start, selector) / 1000
        before, spent = spent, thread_seconds(browser)
        costs.append((seconds, spent - before))
    return costs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--commits", type=int, default=200)
    parser.add_argument("--series", type=int, default=5000)
    given = parser.parse_args()
    folder = given.folder.absolute()
    if not (folder / "perf.db").exists():
        folder.mkdir(parents=True, exist_ok=True)
        synthetic.fill(str(folder / "perf.db"), [f"r{i}" for i in range(given.commits)], given.series)
    for label in ("write", "write again"):
        before = sum(os.times()[2:4])
        cost = measuring.once(folder, "report")
        print(f"{label}: {cost} ({sum(os.times()[2:4]) - before:.1f} s of CPU)", flush=True)
    page = folder / "report.html"
    print(f"file: {page.stat().st_size / 1e6:.1f} MB")
    with chromium.running() as browser:
        browser.execute_cdp_cmd("Performance.enable", {"timeDomain": "threadTicks"})
        visits = [visit(browser, page) for _ in range(5)]
    for name, costs in zip(STEPS, zip(*visits, strict=True), strict=True):
        seconds, cpu = map(statistics.median, zip(*costs, strict=True))
        print(f"{name}: {seconds:.2f} s ({cpu:.2f} s of CPU)")


if __name__ == "__main__":
    main()
