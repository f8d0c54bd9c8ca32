"""Names what the runners note of a GPU during a run. These differ between true repeats, so none makes a setup."""

CLOCK, MEMORY_CLOCK, TEMPERATURE = "gpu_clock", "gpu_memory_clock", "gpu_temperature"
CLOCK_LIMITS, OTHER_PROCESSES = "gpu_clock_limits", "gpu_other_processes"
CONDITIONS = (CLOCK, MEMORY_CLOCK, TEMPERATURE, CLOCK_LIMITS, OTHER_PROCESSES)
"""Keys of env."""
NEVER_ALIKE = (CLOCK, TEMPERATURE)
"""No two runs agree on these, so a difference is not worth telling."""
THROTTLED = "throttled: "
"""Starts the reason for which a runner excludes a run."""


def is_throttled(excluded: str | None) -> bool:
    """Whether this is the exclusion of a run whose GPU was throttled."""
    return (excluded or "").startswith(THROTTLED)
