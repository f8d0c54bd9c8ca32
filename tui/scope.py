"""What every view looks at, and how it asks without holding up the keyboard."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from textual.dom import DOMNode
from textual.worker import get_current_worker

from perfdb.api.database import Database
from perfdb.errors import PerfdbError

T = TypeVar("T")


@dataclass(slots=True)
class Scope:
    """Shared by the views, so that the filter is kept when the view changes."""

    database: Database
    where: str = ""
    ref: str | None = None


def ask(
    node: DOMNode, question: Callable[[], T], answered: Callable[[T], object], failed: Callable[[Exception], object]
) -> None:
    """Run `question` in a thread and hand its outcome to the interface, unless `node` has asked another since."""

    def work() -> None:
        worker = get_current_worker()
        try:
            answer = question()
        except (PerfdbError, OSError) as error:
            node.call_later(lambda cause=error: worker.is_cancelled or failed(cause))
        else:
            node.call_later(lambda: worker.is_cancelled or answered(answer))

    node.run_worker(work, group="query", exclusive=True, thread=True)
