"""Group commit: greenlets that ask at the same time share one round trip."""

from collections import deque
from collections.abc import Callable, Sequence
from typing import cast

import gevent
from gevent.event import AsyncResult

from zapcore.runtime.outages import outage_behind

LARGE_BYTES = 256 * 1024


class _Lane[Item, Result]:
    def __init__(self) -> None:
        self.waiting: deque[tuple[Item, int, AsyncResult[Result]]] = deque()
        self.flushing = False


class Batcher[Item, Result]:
    """Sends a lone item at once, and together all those that arrive while one is under way.

    `flush` returns a result or an exception for each item. If it raises one of `isolate`, and not
    for an outage, the items are sent again in halves, so that a bad one cannot fail its neighbours.
    A `flush` that is not safe to repeat must narrow that. Large items go in batches of their own,
    which small ones do not wait for.
    """

    def __init__(
        self,
        flush: Callable[[list[Item]], Sequence[Result | Exception]],
        *,
        max_items: int = 500,
        max_bytes: int = 4 * 1024 * 1024,
        isolate: tuple[type[Exception], ...] = (Exception,),
    ) -> None:
        self._flush = flush
        self._max_items = max_items
        self._max_bytes = max_bytes
        self._isolate = isolate
        self._small: _Lane[Item, Result] = _Lane()
        self._large: _Lane[Item, Result] = _Lane()

    def submit(self, item: Item, size: int = 0) -> Result:
        return cast("Result", self.post(item, size).get())

    def post(self, item: Item, size: int = 0) -> AsyncResult[Result]:
        """Submit without waiting."""
        promise: AsyncResult[Result] = AsyncResult()
        lane = self._small if size < LARGE_BYTES else self._large
        lane.waiting.append((item, size, promise))
        if not lane.flushing:
            lane.flushing = True
            gevent.spawn_raw(self._flush_all, lane)
        return promise

    def _flush_all(self, lane: _Lane[Item, Result]) -> None:
        try:
            while lane.waiting:
                items, promises = self._next_batch(lane)
                for promise, result in zip(promises, self._results(items), strict=True):
                    if isinstance(result, Exception):
                        promise.set_exception(result)
                    else:
                        promise.set(result)
        finally:
            lane.flushing = False

    def _next_batch(
        self, lane: _Lane[Item, Result]
    ) -> tuple[list[Item], list[AsyncResult[Result]]]:
        items: list[Item] = []
        promises = []
        total = 0
        while lane.waiting and len(items) < self._max_items and total < self._max_bytes:
            item, size, promise = lane.waiting.popleft()
            items.append(item)
            promises.append(promise)
            total += size
        return items, promises

    def _results(self, items: list[Item]) -> Sequence[Result | Exception]:
        try:
            return self._flush(items)
        except Exception as error:
            if len(items) > 1 and isinstance(error, self._isolate) and not outage_behind(error):
                half = len(items) // 2
                return [*self._results(items[:half]), *self._results(items[half:])]
            return [error] * len(items)
