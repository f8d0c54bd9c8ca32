"""Makes any Python that a benchmark starts import the project from the temporary tree, never from the checkout.

An editable install, or a path written into a script, would otherwise measure today's code under every commit's name.
This runs in the user's interpreter, so it imports nothing of perfdb's and keeps to what Python 3.7 has.
"""

# Importing pathlib would add to the start-up time that is being measured.
# ruff: noqa: PTH110, PTH112, PTH113, PTH118, PTH119, PTH120, PTH123, PTH206, PTH207
from __future__ import annotations

import os
import sys
from importlib.machinery import ModuleSpec, PathFinder

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class TreeFinder:
    """An import hook that redirects imports from the checkout to the temporary tree."""

    def __init__(self, checkout: str, tree: str) -> None:
        self._checkout, self._tree = checkout, tree
        self._trees = os.path.dirname(os.path.dirname(tree))
        self._folders: dict[str, str] = {}
        self._asking: set[str] = set()

    def moved(self, folder: str) -> str:
        """The same place in the tree, for a folder of the checkout or of another commit's tree."""
        if folder not in self._folders:
            real, inner = os.path.realpath(folder), None
            if _is_within(real, self._trees):
                inner = None if _is_within(real, self._tree) else real[len(self._trees) + 1 :].split(os.sep)[2:]
            elif _is_within(real, self._checkout) and not self._is_installed(real):
                inner = real[len(self._checkout) + 1 :].split(os.sep)
            self._folders[folder] = folder if inner is None else os.path.join(self._tree, *inner).rstrip(os.sep)
        return self._folders[folder]

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        """Find the module as Python would, and swap in the tree's copy if it lies in the checkout."""
        if name in self._asking:
            return None
        self._asking.add(name)
        try:
            sys.path[:] = [self.moved(entry) if str(entry).startswith(os.sep) else entry for entry in sys.path]
            finders = [finder for finder in sys.meta_path if finder is not self and hasattr(finder, "find_spec")]
            spec = next(filter(None, (finder.find_spec(name, path, target) for finder in finders)), None)
        finally:
            self._asking.remove(name)
        if spec is None or not spec.has_location or not spec.origin:
            return spec
        folder = os.path.dirname(spec.origin)
        if self.moved(folder) != folder:
            return self._from_tree(name, spec.origin, is_package=spec.submodule_search_locations is not None)
        if path is None:
            self._refuse_a_copy(name, os.path.dirname(folder) if spec.submodule_search_locations else folder)
        return spec

    def _from_tree(self, name: str, origin: str, is_package: bool) -> ModuleSpec:
        from importlib.util import spec_from_file_location

        file = os.path.join(self.moved(os.path.dirname(origin)), os.path.basename(origin))
        spec = spec_from_file_location(name, file) if os.path.exists(file) else None
        if spec is None:
            raise ModuleNotFoundError(f"No module named {name!r} at this commit; {origin} is of another.", name=name)
        if is_package:
            spec.submodule_search_locations = [os.path.dirname(file)]
        return spec

    def _refuse_a_copy(self, name: str, home: str) -> None:
        """After a plain `pip install .`, every commit would import the one copy in site-packages."""
        places = [os.path.join(self._tree, *parts, name) for parts in ((), ("src",), ("python",))]
        if "-packages" not in home or not any(os.path.isdir(at) or os.path.isfile(at + ".py") for at in places):
            return
        import glob
        import json
        from urllib.parse import unquote

        for record in glob.glob(os.path.join(glob.escape(home), "*.dist-info", "direct_url.json")):
            with open(record) as stream, open(os.path.join(os.path.dirname(record), "RECORD")) as files:
                source = unquote(json.load(stream).get("url", "")).partition("file://")[2]
                has_it = any(line.startswith((name + "/", name + ".py,")) for line in files)
            if has_it and source and self.moved(source) != source:
                raise ImportError(f"{name} is a copy installed from {source}, not this commit's. Use pip install -e.")

    def _is_installed(self, folder: str) -> bool:
        """Whether it is part of a Python environment that is kept inside the checkout."""
        prefixes = [os.path.realpath(prefix) for prefix in (sys.prefix, sys.base_prefix)]
        inside = [prefix for prefix in prefixes if prefix.startswith(self._checkout + os.sep)]
        return "site-packages" in folder or any(_is_within(folder, prefix) for prefix in inside)


def _is_within(path: str, folder: str) -> bool:
    return (path + os.sep).startswith(folder + os.sep)


def _run_the_hidden_one() -> None:
    """The environment's own sitecustomize, which this one stands in front of."""
    here = os.path.dirname(__file__)
    sys.path[:] = [entry for entry in sys.path if entry != here]
    spec = PathFinder.find_spec("sitecustomize")
    if spec and spec.loader:
        from importlib.util import module_from_spec

        spec.loader.exec_module(module_from_spec(spec))


def _start_profiler(file: str) -> None:
    with open(file) as source:
        exec(compile(source.read(), file, "exec"), {"__name__": "perfdb_tracing"})


if __name__ == "sitecustomize":
    _run_the_hidden_one()
    if "PERFDB_TREE" in os.environ:
        sys.meta_path.insert(0, TreeFinder(os.environ["PERFDB_CHECKOUT"], os.environ["PERFDB_TREE"]))
    if "PERFDB_PROFILER" in os.environ:
        _start_profiler(os.environ["PERFDB_PROFILER"])
