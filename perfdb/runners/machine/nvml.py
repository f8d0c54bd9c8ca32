"""NVIDIA's cards, through NVML. What a card, its driver or the binding cannot tell is None, and never an error."""

import threading
from functools import cache
from typing import Any, NamedTuple

_SM_CLOCK, _MEMORY_CLOCK, _GPU_DIE = 1, 2, 0
_PATIENCE_SECONDS = 20
"""A card that has failed can make its driver hang."""


class Gpu(NamedTuple):
    """A card, or a MIG slice of one."""

    uuid: str
    model: str
    driver: str
    slice_of: str = ""
    """For a slice, the UUID of its card."""


class CardState(NamedTuple):
    """One look at a card."""

    clock: int | None
    """Of the multiprocessors, in MHz."""
    memory_clock: int | None
    temperature: int | None
    """In °C."""
    reasons: int | None
    """Why the clock is no higher, as NVML's bit mask."""
    utilisation: int | None
    """The percentage of the last moments in which a kernel ran."""
    processes: frozenset[int] | None
    """Those that compute on it. In a container, these may be the host's numbers for them."""


class Card:
    """The sensors of one card. A slice has its card's clocks and temperature, but no power or processes of its own."""

    def __init__(self, gpu: Gpu) -> None:
        self._handle = _ask("DeviceGetHandleByUUID", gpu.slice_of or gpu.uuid)
        self._is_whole = not gpu.slice_of

    def state(self) -> CardState:
        """Read the card's sensors now."""
        # Each of these two calls has an older name, which newer drivers are to drop.
        temperature = self._get("TemperatureV", _GPU_DIE) or self._get("Temperature", _GPU_DIE)
        reasons = self._get("CurrentClocksEventReasons")
        rates = self._get("UtilizationRates")
        processes = self._get("ComputeRunningProcesses") if self._is_whole else None
        return CardState(
            self._get("ClockInfo", _SM_CLOCK),
            self._get("ClockInfo", _MEMORY_CLOCK),
            temperature,
            self._get("CurrentClocksThrottleReasons") if reasons is None else reasons,
            None if rates is None else rates.gpu,
            None if processes is None else frozenset(process.pid for process in processes),
        )

    def joules(self) -> float | None:
        """The energy used since the driver was loaded. Cards before Volta do not count it."""
        return self._thousandths("TotalEnergyConsumption")

    def watts(self) -> float | None:
        """What the whole board draws now."""
        return self._thousandths("PowerUsage")

    def power_limit(self) -> float | None:
        """The most that it is allowed to draw, in watts."""
        return self._thousandths("EnforcedPowerLimit")

    def _thousandths(self, what: str) -> float | None:
        count = self._get(what) if self._is_whole else None
        return None if count is None else count / 1000

    def _get(self, what: str, *arguments: object) -> Any:
        return None if self._handle is None else _ask(f"DeviceGet{what}", self._handle, *arguments)


def nvidia_gpus() -> tuple[list[Gpu], list[Gpu]]:
    """The cards in PCI order, and their MIG slices. A card that is cut up is named as its first, the one CUDA uses."""
    found: list[tuple[list[Gpu], list[Gpu]]] = []
    listing = threading.Thread(target=lambda: found.append(_listed()), daemon=True)
    listing.start()
    listing.join(_PATIENCE_SECONDS)
    return found[0] if found else ([], [])


def _listed() -> tuple[list[Gpu], list[Gpu]]:
    cards, slices, driver = [], [], _ask("SystemGetDriverVersion") or ""
    for index in range(_ask("DeviceGetCount") or 0):
        # A card that this job may not use has no handle, and CUDA does not count it either.
        if (handle := _ask("DeviceGetHandleByIndex", index)) is None:
            continue
        card, places = _named(handle, driver), range(_ask("DeviceGetMaxMigDeviceCount", handle) or 0)
        handles = [_ask("DeviceGetMigDeviceHandleByIndex", handle, place) for place in places]
        own = [_named(one, driver, card.uuid) for one in handles if one is not None]
        cards.append(own[0]._replace(uuid=card.uuid) if own else card)
        slices += own
    return cards, slices


def _named(handle: object, driver: str, slice_of: str = "") -> Gpu:
    return Gpu(_ask("DeviceGetUUID", handle) or "", _ask("DeviceGetName", handle) or "GPU", driver, slice_of)


def _ask(function: str, *arguments: object) -> Any:
    """Call one of NVML's functions, named without its prefix."""
    binding = _binding()
    if not hasattr(binding, f"nvml{function}"):
        return None
    try:
        return getattr(binding, f"nvml{function}")(*arguments)
    except (binding.NVMLError, UnicodeDecodeError):  # Some drivers under WSL give a name that is no text.
        return None


@cache
def _binding() -> Any:
    try:
        import pynvml
    except ImportError:
        return None
    try:
        pynvml.nvmlInit()
    except pynvml.NVMLError:
        return None
    return pynvml
