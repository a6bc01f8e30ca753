"""The heavy lane's parent: Celery on the prefork pool. A worker starts it, and keeps it running.

It opens no connection to PostgreSQL and starts no greenlet, so that its forks inherit none.
"""

import gc
import os
import socket
import warnings
from contextlib import suppress
from pathlib import Path
from typing import Any

import django
from celery import bootsteps, signals
from celery.exceptions import SecurityWarning
from django.conf import settings

from config.celery import app
from config.tuning import tune_process
from zapcore.fairqueue.heavy import CELERY_QUEUE

ORM_CONNECTIONS = 8  # for each process
_REPORT_SECONDS = 2


class ReportPresence(bootsteps.StartStopStep):
    """For as long as the parent is taking tasks."""

    requires = ("celery.worker.consumer.tasks:Tasks",)
    _timer: Any = None

    def start(self, parent: Any) -> None:
        from apps.runs.health import report_heavy_lane

        name = f"{os.getpid()}@{socket.gethostname()}"
        report_heavy_lane(name)
        self._timer = parent.timer.call_repeatedly(_REPORT_SECONDS, report_heavy_lane, (name,))

    def stop(self, parent: Any) -> None:
        if self._timer:
            self._timer.cancel()

    shutdown = stop


def serve_heavy_lane() -> None:
    settings.DATABASES["default"]["OPTIONS"]["pool"]["max_size"] = ORM_CONNECTIONS
    django.setup()
    from apps.runs.heavy import limits, turns

    def prepare(**_: object) -> None:
        turns.prepare_process()
        tune_process()

    app.loader.import_default_modules()
    gc.freeze()  # or each fork's first collection would copy every page
    with suppress(OSError):  # where the kernel shares the CPU between sessions first
        Path("/proc/self/autogroup").write_text(str(limits.NICENESS))
    signals.worker_process_init.connect(prepare, weak=False)
    signals.worker_shutting_down.connect(lambda **_: turns.drain(), weak=False)
    warnings.simplefilter("ignore", SecurityWarning)  # about pickle, and we accept only JSON
    app.steps["consumer"].add(ReportPresence)
    # A turn that waits stays in Redis, where the turns under way can see it.
    app.conf.update(worker_disable_prefetch=True, worker_proc_alive_timeout=60)
    app.Worker(
        hostname=f"heavy-{os.getpid()}@{socket.gethostname()}",
        queues=[CELERY_QUEUE],
        pool="prefork",
        autoscale=(int(limits.PROCESSES), 0),
        max_memory_per_child=512 * 1024,  # kB; Python gives little back after a large run
        use_eventloop=True,  # else under gevent the pool would start greenlets
        quiet=True,
        without_gossip=True,
        without_mingle=True,
        without_heartbeat=True,
    ).start()
