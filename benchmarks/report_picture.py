"""Takes the README's picture of a report from the real page, on the sample runs. It needs Chromium and its driver.

python benchmarks/report_picture.py docs/report.png
"""

import argparse
import io
import sys
import tempfile
from pathlib import Path

from PIL import Image

import perfdb

ROOT = Path(__file__).parents[1]
sys.path.append(str(ROOT / "tests"))
import chromium  # noqa: E402

WIDTH, MARGIN = 1120, 11


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("picture", type=Path)
    picture = parser.parse_args().picture
    with tempfile.TemporaryDirectory() as scratch, chromium.running() as browser:
        page = Path(scratch, "report.html")
        with perfdb.open(Path(scratch, "perf.db"), folder=ROOT / "sample_runs") as db:
            db.ingest("logs")
            db.report().save(page)
        browser.visit(page, width=WIDTH, height=1000, scale=2)
        browser.find(".plot svg")
        card = browser.find(".card").rect
        image = Image.open(io.BytesIO(browser.get_screenshot_as_png())).convert("RGB")
    first_finding = image.crop((0, 0, 2 * WIDTH, 2 * round(card["y"] + card["height"] + MARGIN)))
    first_finding.quantize(method=Image.Quantize.MAXCOVERAGE, kmeans=2).save(picture, optimize=True)


if __name__ == "__main__":
    main()
