"""Profiles a Python program from inside it: with torch.profiler once it runs a model, else by sampling its stack.

`run command --profile` runs this in the user's interpreter, so it imports nothing of perfdb's and keeps to Python 3.7.
"""

# ruff: noqa: PTH118, PTH123
from __future__ import annotations

import atexit
import json
import os
import sys
import threading
import time
from typing import Any

FOLDER = "PERFDB_PROFILE"
"""The variable that names the folder for a profiled process's files."""
_LEAST_STEPS, _MOST_STEPS, _SECONDS = 8, 60, 2.0
_WARMUP_CALLS = 2
_TICK = 0.005
_LEAST_SAMPLES, _MOST_SAMPLES = 10, 20_000


def has_enough(steps: int, started: float) -> bool:
    """Whether a profile that began at this monotonic time may end."""
    return steps >= _MOST_STEPS or (steps >= _LEAST_STEPS and time.monotonic() - started > _SECONDS)


class TorchTracer:
    """Records steps with torch.profiler, and names each module by its path in the model, which torch does not."""

    def __init__(self, folder: str) -> None:
        import torch

        self._torch: Any = torch
        self._file = os.path.join(folder, f"{os.getpid()}.pt.trace.json.gz")
        self._profiler: Any = None
        self._step: Any = None
        self._steps, self._started = 0, 0.0
        self._names: dict[int, str] = {}
        self._spans: list[tuple[Any, Any]] = []
        self._hooks: list[Any] = []
        self._thread = threading.get_ident()

    def follow_modules(self, on_call: Any = None) -> None:
        """`on_call` is given each outermost module as it is called.

        The hooks are global ones, since a hook on the module itself makes torch leave its fused paths.
        """
        modules, compiler = self._torch.nn.modules.module, getattr(self._torch, "compiler", None)
        is_compiling = getattr(compiler, "is_compiling", bool)

        def enter(module: Any, _: object) -> None:
            if is_compiling() or threading.get_ident() != self._thread:
                return
            if not self._spans and on_call:
                on_call(module)
            if id(module) not in self._names:
                self._names.update({id(one): name for name, one in module.named_modules()})
            span = self._span("nn.Module: " + (self._names[id(module)] or type(module).__name__))
            self._spans.append((module, span))

        def leave(module: Any, *_: object) -> None:
            # A module that raised an exception was never left.
            while not is_compiling() and any(entered is module for entered, _ in self._spans):
                self._spans.pop()[1].__exit__(None, None, None)

        self._hooks = [modules.register_module_forward_pre_hook(enter), modules.register_module_forward_hook(leave)]

    def next_step(self) -> bool:
        """Ends a step and begins the next. Once there are enough, it writes the trace and gives False."""
        if self._profiler is None:
            self._profiler = self._torch.profiler.profile(record_shapes=True)
            self._profiler.__enter__()
            self._started = time.monotonic()
        elif has_enough(self._steps, self._started):
            self.finish()
            return False
        else:
            self._step.__exit__(None, None, None)
        self._step = self._span(f"ProfilerStep#{self._steps}")
        self._steps += 1
        return True

    def finish(self) -> None:
        """Writes the trace, if one is under way."""
        while self._hooks:
            self._hooks.pop().remove()
        if self._step is not None:
            self._step.__exit__(None, None, None)
            self._step = None
            self._profiler.__exit__(None, None, None)
            self._profiler.export_chrome_trace(self._file)

    def _span(self, name: str) -> Any:
        span = self._torch.profiler.record_function(name)
        span.__enter__()
        return span


class _Program:
    """Samples the main thread's stack. If the program keeps calling a torch module, each call starts a traced step."""

    def __init__(self, folder: str) -> None:
        self._folder, self._process = folder, os.getpid()
        self._samples: list[tuple[tuple[Any, ...], float]] = []
        self._stopped = threading.Event()
        self._tracer: TorchTracer | None = None
        self._calls: dict[int, int] = {}
        self._model: int | None = None
        self._main = threading.get_ident()

    def start(self) -> None:
        threading.Thread(target=self._sample, daemon=True).start()
        sys.meta_path.insert(0, self)
        atexit.register(self._finish)

    def find_spec(self, name: str, *_: object) -> Any:
        """An import hook that only watches for torch to be imported."""
        if name != "torch" or threading.get_ident() != self._main or "torch" in sys.modules:
            return None
        finders = [finder for finder in sys.meta_path if finder is not self and hasattr(finder, "find_spec")]
        spec = next(filter(None, (finder.find_spec(name, None) for finder in finders)), None)
        if spec and spec.loader:
            load = spec.loader.exec_module

            def load_and_follow(module: Any) -> None:
                load(module)
                if self._tracer is None:  # Another hook may have asked this one again.
                    self._tracer = TorchTracer(self._folder)
                    self._tracer.follow_modules(self._on_call)

            spec.loader.exec_module = load_and_follow  # type: ignore[method-assign]
        return spec

    def _on_call(self, module: Any) -> None:
        if self._model is None:
            self._calls[id(module)] = self._calls.get(id(module), 0) + 1
            # The program may have a profiler of its own running, and torch allows only one.
            if self._calls[id(module)] > _WARMUP_CALLS and not sys.modules["torch"].autograd._profiler_enabled():
                self._model = id(module)
                self._stopped.set()
        if self._tracer and self._model == id(module) and os.getpid() == self._process:
            self._tracer.next_step()

    def _sample(self) -> None:
        last, tick = time.monotonic(), _TICK
        while not self._stopped.wait(tick):
            frame, stack = sys._current_frames().get(self._main), []
            while frame:
                stack.append(frame.f_code)
                frame = frame.f_back
            # A call that holds the interpreter's lock delays the sample, which then stands for all that time.
            now = time.monotonic()
            self._samples.append((tuple(reversed(stack)), round(now - last, 4)))
            last = now
            if len(self._samples) == _MOST_SAMPLES:  # A long program is sampled ever more sparsely.
                self._samples, tick = [(codes, 2 * seconds) for codes, seconds in self._samples[::2]], 2 * tick

    def _finish(self) -> None:
        self._stopped.set()
        if os.getpid() != self._process:
            return
        if self._tracer and self._model:
            self._tracer.finish()
        elif len(self._samples) >= _LEAST_SAMPLES:
            with open(os.path.join(self._folder, f"{self._process}.speedscope.json"), "w") as file:
                json.dump(_speedscope(self._samples[:]), file)


def _speedscope(samples: list[tuple[tuple[Any, ...], float]]) -> dict[str, Any]:
    codes: dict[Any, int] = {}
    stacks = [[codes.setdefault(code, len(codes)) for code in stack] for stack, _ in samples]
    weights = [seconds for _, seconds in samples]
    thread = {"type": "sampled", "name": "main", "unit": "seconds", "startValue": 0, "endValue": sum(weights)}
    return {
        "$schema": "https://www.speedscope.app/file-format-schema.json",
        "profiles": [{**thread, "samples": stacks, "weights": weights}],
        "shared": {"frames": [{"name": code.co_name, "file": code.co_filename} for code in codes]},
    }


if __name__ == "perfdb_tracing":
    _Program(os.environ[FOLDER]).start()
