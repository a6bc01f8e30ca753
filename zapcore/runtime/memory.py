"""Shares a process's memory between accounts."""

from collections import Counter
from collections.abc import Hashable
from weakref import WeakValueDictionary

from gevent.event import Event
from gevent.lock import Semaphore

FREE_BYTES = 64 * 1024  # anything as small is bounded by the count of slots or connections


class MemoryBudget:
    """No owner may hold more than is left for the others, so at most half.

    An owner's first claim needs only that something is left, so that no size waits for ever.
    """

    def __init__(self, total: int) -> None:
        self.free = int(total)
        self.held: Counter[Hashable] = Counter()
        self.lines: WeakValueDictionary[Hashable, Semaphore] = WeakValueDictionary()
        self.freed = Event()


class Reservation:
    """The bytes that one run, reply or request holds of a budget."""

    __slots__ = ("_budget", "_owner", "size")

    def __init__(self, budget: MemoryBudget, owner: Hashable) -> None:
        self._budget = budget
        self._owner = owner
        self.size = 0

    def grow_to(self, size: int) -> bool:
        """False if there is no room."""
        if size <= FREE_BYTES or size <= self.size:
            return True
        budget = self._budget
        free, own = budget.free + self.size, budget.held[self._owner] - self.size
        if free <= 0 or (own and own + size > free - size):
            return False
        self._resize(size)
        return True

    def wait_for(self, size: int) -> None:
        """An owner's claims are met in order. Two that wait while they hold bytes can deadlock."""
        if size > FREE_BYTES:
            with self._budget.lines.setdefault(self._owner, Semaphore()):
                while not self.grow_to(size):
                    self._budget.freed.wait()

    def shrink_to(self, size: int) -> None:
        if size < self.size:
            self._resize(size)
            freed, self._budget.freed = self._budget.freed, Event()
            freed.set()

    def release(self) -> None:
        if self.size:
            self.shrink_to(0)

    def _resize(self, size: int) -> None:
        held = self._budget.held
        self._budget.free -= size - self.size
        held[self._owner] += size - self.size
        self.size = size
        if not held[self._owner]:
            del held[self._owner]
