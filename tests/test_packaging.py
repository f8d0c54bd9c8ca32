import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).parents[1]
PACKAGES = {"perfdb": "perfdb", "ingest": "perfdb/ingest", "tui": "perfdb/tui"}


def test_the_wheel_installs_one_name_with_every_module_and_data_file(folder):
    expected = set()
    for source, installed in PACKAGES.items():
        shutil.copytree(ROOT / source, folder / source, symlinks=True, ignore=shutil.ignore_patterns("__pycache__"))
        files = (file for file in (folder / source).rglob("*") if file.is_file())
        expected |= {f"{installed}/{file.relative_to(folder / source)}" for file in files}
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, folder)
    subprocess.run([sys.executable, "-m", "build", "--wheel", "--no-isolation"], check=True, capture_output=True)
    with zipfile.ZipFile(next(folder.glob("dist/*.whl"))) as wheel:
        assert {name for name in wheel.namelist() if ".dist-info/" not in name} == expected
