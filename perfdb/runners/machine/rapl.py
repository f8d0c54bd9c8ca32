"""The energy that the processors use, from the RAPL counters that Linux shows for Intel and AMD alike."""

from pathlib import Path

POWERCAP = Path("/sys/class/powercap")


class ProcessorEnergy:
    """Adds up every package and its memory. A counter wraps round within minutes, so ask more often than that."""

    def __init__(self) -> None:
        self._microjoules = 0
        try:
            self._ranges = {zone: _number(zone / "max_energy_range_uj") for zone in _zones()}
            self._counts = self._read()
        except (OSError, ValueError):  # Most kernels let only root read them. A part must not pass for the whole.
            self._ranges = {}

    def joules(self) -> float | None:
        """The energy used since this was made; None if any counter cannot be read."""
        if not self._ranges:
            return None
        try:
            counts = self._read()
        except (OSError, ValueError):
            self._ranges = {}
            return None
        for zone, count in counts.items():
            step = count - self._counts[zone]
            self._microjoules += step if step >= 0 else step + self._ranges[zone]
        self._counts = counts
        return self._microjoules / 1e6

    def _read(self) -> dict[Path, int]:
        return {zone: _number(zone / "energy_uj") for zone in self._ranges}


def _zones() -> list[Path]:
    """`core` and `uncore` lie within a package, `psys` holds it, and `intel-rapl-mmio` repeats it. `dram` is apart."""
    zones = POWERCAP.glob("intel-rapl:*")
    return [zone for zone in zones if (zone / "name").read_text().startswith(("package", "dram"))]


def _number(file: Path) -> int:
    return int(file.read_text())
