"""Imports a user's file so that the code which runs is that of the file's own tree."""

import importlib
import importlib.util
import sys
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType

from perfdb.runners.models.failures import ModelError, is_users_file


def import_file(path: Path) -> ModuleType:
    """Import a Python file, as part of its package if it has one, so that relative imports work."""
    path = path.absolute()
    top = path.parent
    while (top / "__init__.py").is_file() and top != top.parent:
        top = top.parent
    root, main = _tree_of(path)
    twins = [_twin(Path(entry), root, main) for entry in sys.path]
    homes = [top, Path.cwd(), root, root / "src", *filter(None, twins)]
    sys.path[:0] = list(dict.fromkeys(str(home) for home in homes if home.is_dir()))
    sys.path.append(str(path.parent))
    # Bytecode is matched by size and whole seconds, so it can outlive an edit. Nor should it litter the checkout.
    sys.dont_write_bytecode = True
    importlib.invalidate_caches()
    name = ".".join(path.relative_to(top).with_suffix("").parts).removesuffix(".__init__")
    if top != path.parent:
        return importlib.import_module(name)
    name = f"{name}_factory" if name in sys.modules else name
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec
    sys.modules[name] = module = importlib.util.module_from_spec(spec)
    exec(compile(path.read_bytes(), path, "exec"), vars(module))
    return module


def refuse_other_trees(path: Path) -> None:
    """Raise an error if a worktree's file has imported code from the main checkout, as by an editable install."""
    root, main = _tree_of(path.absolute())
    for file in users_files():
        if twin := _twin(file, root, main):
            raise ModelError(
                f"{file} was imported in place of this tree's {twin.relative_to(root)}. "
                "Put its package's folder on PYTHONPATH, as a relative path."
            )


def users_files() -> Iterator[Path]:
    """The imported files that belong to no installed library."""
    for module in list(sys.modules.values()):
        file = getattr(module, "__dict__", {}).get("__file__")
        if isinstance(file, str) and is_users_file(file) and Path(file).is_file():
            yield Path(file)


def _tree_of(path: Path) -> tuple[Path, Path | None]:
    """The checkout that holds the file and, if that is a worktree, its main checkout."""
    root = next((folder for folder in path.parents if (folder / ".git").exists()), path.parent)
    if not (root / ".git").is_file():
        return root, None
    private = (root / (root / ".git").read_text().removeprefix("gitdir:").strip()).resolve()
    return root, private.parents[2] if private.parent.name == "worktrees" else None


def _twin(path: Path, root: Path, main: Path | None) -> Path | None:
    """The worktree's own copy of something in the main checkout."""
    if not main or not path.is_relative_to(main) or path.is_relative_to(root):
        return None
    twin = root / path.relative_to(main)
    return twin if twin.exists() else None
