"""Settings of the interpreter and the kernel for processes that hold thousands of greenlets."""

import gc
import logging
import resource
from itertools import count
from typing import Any

import gevent

logger = logging.getLogger(__name__)

# Runs in flight are many objects and little garbage, and a collection stalls them all. So
# collections go by the clock, and by count only when garbage comes unusually fast.
_COLLECT_SECONDS = 20
_COLLECT_OBJECTS = 500_000
_FULL_EVERY = 30
# With more new objects than this, one would take over 25 ms, and is put off for a while.
_QUICK_OBJECTS, _MOST_PUT_OFF = 50_000, 15


def tune_process() -> None:
    """Call it once start-up has imported everything."""
    from django.db import connections  # only once gevent has patched threads

    _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))
    gevent.config.track_greenlet_tree = False  # it copies the stack at each spawn
    gevent.get_hub().print_exception = _log_failure  # type: ignore[method-assign,assignment]
    # Django's wrapper of this asks at each use whether asyncio is running, and it never is.
    handler: Any = connections
    handler._connections = getattr(handler._connections, "_storage", handler._connections)
    gc.collect()
    gc.freeze()  # or each full collection would walk all of Django
    gc.set_threshold(_COLLECT_OBJECTS, 10, 10)
    gevent.spawn(_keep_collecting)


def _log_failure(_: object, *exc_info: Any) -> None:
    """gevent would print it past the log's filter and masks, with the greenlet's arguments."""
    logger.error("Background work failed.", exc_info=exc_info)


def _keep_collecting() -> None:
    for number in count(1):
        for _ in range(_MOST_PUT_OFF):
            gevent.sleep(_COLLECT_SECONDS)
            if gc.get_count()[0] < _QUICK_OBJECTS:
                break
        gc.collect(1 if number % _FULL_EVERY else 2)
