"""The event bus: synchronous, in order, on the event loop's thread."""

import logging
from collections.abc import Callable
from typing import TypeVar

from workbench.core.events import Event

E = TypeVar("E", bound=Event)
log = logging.getLogger(__name__)


class Bus:
    """A conversation's bus has its workspace's for a parent. Each hears the other; siblings do not."""

    def __init__(self, parent: "Bus | None" = None) -> None:
        self._parent = parent
        self._children: list[Bus] = []
        if parent:
            parent._children = [*parent._children, self]
        self._subscribers: list[tuple[type[Event], Callable[..., object]]] = []

    def subscribe(self, kind: type[E], handler: Callable[[E], object]) -> Callable[[], None]:
        """Call `handler` for each event of that kind (`Event` for all). Returns a way to stop."""
        entry = (kind, handler)
        self._subscribers = [*self._subscribers, entry]

        def unsubscribe() -> None:
            self._subscribers = [other for other in self._subscribers if other is not entry]

        return unsubscribe

    def detach(self) -> None:
        if self._parent:
            self._parent._children = [other for other in self._parent._children if other is not self]
            self._parent = None

    def publish(self, event: Event) -> None:
        if self._parent:
            self._parent._deliver(event)
        for bus in (self, *self._children):
            bus._deliver(event)

    def _deliver(self, event: Event) -> None:
        for kind, handler in self._subscribers:
            if isinstance(event, kind):
                try:
                    handler(event)
                except Exception:
                    # One broken subscriber must not stop a turn or starve the others.
                    log.exception("A subscriber failed on %s", type(event).__name__)
