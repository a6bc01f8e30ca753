"""Group commit: greenlets that ask at the same time share one round trip."""

from collections import deque
from collections.abc import Callable, Sequence
from functools import partial

import gevent
from gevent.event import AsyncResult
from gevent.hub import Waiter

from zapcore.lanes import LARGE_BYTES
from zapcore.runtime.greenlets import spawn_reused
from zapcore.runtime.outages import outage_behind

type _Deliver[Result] = Callable[[Result | Exception], object]


class _Queue[Item, Result]:
    def __init__(self) -> None:
        self.waiting: deque[tuple[Item, int, _Deliver[Result]]] = deque()
        self.flushing = False


class Batcher[Item, Result]:
    """Sends a lone item at once, and together all those that arrive while one is under way.

    `flush` returns a result or an exception for each item. If it raises one of `isolate`, and not
    for an outage, the items are sent again in halves, so that a bad one cannot fail its neighbours.
    A `flush` that is not safe to repeat must narrow that. Large items go in batches of their own,
    which small ones do not wait for. After a batch that left nothing waiting, it gathers the next
    for `pause` seconds.
    """

    def __init__(
        self,
        flush: Callable[[list[Item]], Sequence[Result | Exception]],
        *,
        max_items: int = 500,
        max_bytes: int = 4 * 1024 * 1024,
        isolate: tuple[type[Exception], ...] = (Exception,),
        pause: float = 0,
    ) -> None:
        self._flush = flush
        self._max_items = max_items
        self._max_bytes = max_bytes
        self._isolate = isolate
        self._pause = pause
        self._small: _Queue[Item, Result] = _Queue()
        self._large: _Queue[Item, Result] = _Queue()

    def submit(self, item: Item, size: int = 0) -> Result:
        waiter: Waiter[Result | Exception] = Waiter()  # a third of an AsyncResult's cost
        run_soon: Callable[..., object] = waiter.hub.loop.run_callback
        self._add(item, size, partial(run_soon, waiter.switch))
        result = waiter.get()
        if isinstance(result, Exception):
            raise result
        return result

    def post(self, item: Item, size: int = 0) -> AsyncResult[Result | Exception]:
        """Submit without waiting."""
        promise: AsyncResult[Result | Exception] = AsyncResult()
        self._add(item, size, promise.set)
        return promise

    def _add(self, item: Item, size: int, deliver: _Deliver[Result]) -> None:
        queue = self._small if size < LARGE_BYTES else self._large
        queue.waiting.append((item, size, deliver))
        if not queue.flushing:
            queue.flushing = True
            spawn_reused(partial(self._flush_all, queue))

    def _flush_all(self, queue: _Queue[Item, Result]) -> None:
        try:
            while queue.waiting:
                batch = self._next_batch(queue)
                pauses = self._pause and not queue.waiting
                results = self._results([item for item, _ in batch])
                for (_, deliver), result in zip(batch, results, strict=True):
                    deliver(result)
                if pauses:
                    gevent.sleep(self._pause)
        finally:
            queue.flushing = False

    def _next_batch(self, queue: _Queue[Item, Result]) -> list[tuple[Item, _Deliver[Result]]]:
        batch: list[tuple[Item, _Deliver[Result]]] = []
        total = 0
        while queue.waiting and len(batch) < self._max_items and total < self._max_bytes:
            item, size, deliver = queue.waiting.popleft()
            batch.append((item, deliver))
            total += size
        return batch

    def _results(self, items: list[Item]) -> Sequence[Result | Exception]:
        try:
            return self._flush(items)
        except Exception as error:
            if len(items) > 1 and isinstance(error, self._isolate) and not outage_behind(error):
                half = len(items) // 2
                return [*self._results(items[:half]), *self._results(items[half:])]
            return [error] * len(items)
