"""`zapcore beat`: sends each sweep's task on time."""

import os
import signal

import django
from celery import signals

from config.celery import app
from zapcore.runtime.schema import check_schema


def beat() -> None:
    django.setup()
    check_schema()
    signals.beat_init.connect(_exit_at_once_on_signals)
    app.start(["--quiet", "beat"])


def _exit_at_once_on_signals(**_: object) -> None:
    """Celery's handler saves the schedule, and deadlocks if it has interrupted a query."""
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: os._exit(0))
