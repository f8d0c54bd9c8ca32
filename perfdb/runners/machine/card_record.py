"""What a card went through during a run, and whether that spoils the run's timings."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from perfdb.runners.machine.nvml import CardState
from perfdb.terms import conditions

_IDLE = 0x1
_SLOWDOWNS = {
    0x40: "hardware thermal slowdown",
    0x80: "power brake",
    0x20: "thermal slowdown",
    0x8: "hardware slowdown",
}
"""NVML's reasons that tell of a card in trouble. The last is also set along with either of the first two."""
_USUAL_LIMITS = {0x2: "application clocks", 0x4: "power cap", 0x10: "sync boost", 0x100: "display clock"}
"""These are someone's choice, or the normal state of a busy card, and a repeat would meet them again."""
_LEAST_SLOWED_LOOKS, _LEAST_SLOWED_SHARE = 2, 0.05
"""NVML may report a hardware slowdown for the moment in which a healthy card changes its clock."""


@dataclass
class CardRecord:
    """Tallies the looks at one card, so that a run of days takes no more memory than one of seconds."""

    power_limit: float | None = None
    watts: float | None = None
    """The mean over the whole run."""
    busy_looks: int = 0
    clocks: set[int] = field(default_factory=set)
    memory_clocks: set[int] = field(default_factory=set)
    hottest: int = 0
    reasons: Counter[int] = field(default_factory=Counter)
    processes: set[int] = field(default_factory=set)

    def add(self, state: CardState, *, is_working: bool) -> None:
        """Take one look. The clocks of an idle card say nothing of the run, so they count only if it `is_working`."""
        self.processes |= state.processes or set()
        shows_work = state.utilisation if state.utilisation is not None else not (state.reasons or 0) & _IDLE
        if not (is_working or shows_work):
            return
        self.busy_looks += 1
        self.clocks.update(filter(None, [state.clock]))
        self.memory_clocks.update(filter(None, [state.memory_clock]))
        self.hottest = max(self.hottest, state.temperature or 0)
        self.reasons.update(bit for bit in (*_SLOWDOWNS, *_USUAL_LIMITS) if bit & (state.reasons or 0))

    def slowdown(self) -> str | None:
        """What throttled the card, if that lasted long enough to matter."""
        for bit, name in _SLOWDOWNS.items():
            if self.reasons[bit] >= max(_LEAST_SLOWED_LOOKS, _LEAST_SLOWED_SHARE * self.busy_looks):
                return f"{name} for {self.reasons[bit] / self.busy_looks:.0%} of the time"
        return None


def throttling(records: Sequence[CardRecord]) -> str | None:
    """The reason to exclude a run on these cards, if there is one. One slow card holds up the rest."""
    return next((f"{conditions.THROTTLED}{cause}" for record in records if (cause := record.slowdown())), None)


def card_facts(records: Sequence[CardRecord], other_processes: int | None) -> dict[str, str]:
    """The run's env for these cards: of several, the clocks' whole range and the hottest."""
    hottest = max((record.hottest for record in records), default=0)
    limits = [name for bit, name in (_SLOWDOWNS | _USUAL_LIMITS).items() if any(one.reasons[bit] for one in records)]
    facts = {
        conditions.CLOCK: _span([clock for record in records for clock in record.clocks], "MHz"),
        conditions.MEMORY_CLOCK: _span([clock for record in records for clock in record.memory_clocks], "MHz"),
        conditions.TEMPERATURE: f"{hottest} °C" if hottest else "",
        conditions.CLOCK_LIMITS: ", ".join(limits),
        conditions.OTHER_PROCESSES: "" if other_processes is None else str(other_processes),
        "gpu_power_limit": _span([record.power_limit for record in records if record.power_limit], "W"),
    }
    return {key: value for key, value in facts.items() if value}


def _span(values: Sequence[float], unit: str) -> str:
    ends = dict.fromkeys(f"{pick(values):.0f}" for pick in (min, max) if values)
    return f"{' to '.join(ends)} {unit}" if ends else ""
