"""`zapcore beat`: sends each sweep's task on time."""

import logging
import os
import signal
import time

import django
from celery import signals
from celery.beat import Service

from config.celery import app
from zapcore.runtime.schema import check_schema

logger = logging.getLogger(__name__)


def beat() -> None:
    django.setup()
    check_schema()
    signals.beat_init.connect(_exit_at_once_on_signals)
    app.start(["--quiet", "beat"])


def keep_beating() -> None:
    """As a greenlet of a worker, which spares a process."""
    from zapcore.runtime.db import release_connection

    while True:
        try:
            Service(app, scheduler_cls=app.conf.beat_scheduler).start()
        except Exception:
            logger.exception("Beat stopped, and is started again.")
        release_connection()
        time.sleep(1)


def _exit_at_once_on_signals(**_: object) -> None:
    """Celery's handler saves the schedule, and deadlocks if it has interrupted a query."""
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: os._exit(0))
