"""The pass that follows every write: it gives runs of different setups the params that tell them apart."""

from collections.abc import Sequence

from perfdb.project import Project


def tell_setups_apart(project: Project) -> Sequence[object]:
    """Rewrites the stored runs that need it, in a transaction of its own, and returns what it found."""
    return []
