"""Counts the instructions that a command executes, with Linux's perf_event_open."""

import ctypes
import os
import struct
import sys

INSTRUCTIONS = 0, 1
"""PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS."""
_SYSTEM_CALLS = {"x86_64": 298, "aarch64": 241, "riscv64": 241, "ppc64le": 319}
_DISABLED, _INHERIT, _EXCLUDE_KERNEL, _EXCLUDE_HYPERVISOR, _ENABLE_ON_EXEC = 1, 1 << 1, 1 << 5, 1 << 6, 1 << 12
_WITH_TIMES_ENABLED_AND_RUNNING = 3
_ATTRIBUTES = struct.Struct("=IIQ16xQQ16x")
"""The first version of perf_event_attr: type, size, config, read_format and flags, with the other fields at 0."""


def start_counting(pid: int, event: tuple[int, int] = INSTRUCTIONS) -> int | None:
    """A counter for the programs that this process goes on to start. None if the kernel has none, as in most VMs."""
    call = _SYSTEM_CALLS.get(os.uname().machine) if sys.platform == "linux" else None
    if call is None:
        return None
    # Leaving out the kernel needs no privileges, and keeps interrupts out of the count.
    flags = _DISABLED | _INHERIT | _EXCLUDE_KERNEL | _EXCLUDE_HYPERVISOR | _ENABLE_ON_EXEC
    attributes = _ATTRIBUTES.pack(event[0], _ATTRIBUTES.size, event[1], _WITH_TIMES_ENABLED_AND_RUNNING, flags)
    any_cpu, no_group, no_flags = map(ctypes.c_long, (-1, -1, 0))
    counter: int = ctypes.CDLL(None).syscall(call, attributes, ctypes.c_long(pid), any_cpu, no_group, no_flags)
    return counter if counter >= 0 else None


def final_count(counter: int) -> int | None:
    """Read the counter and close it. None if it missed part of the work, as on a CPU with two kinds of core."""
    with os.fdopen(counter, "rb", buffering=0) as stream:
        count, enabled, running = struct.unpack("=3Q", stream.read(24))
    return count if count and running == enabled else None
