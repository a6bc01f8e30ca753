"""`zapcore web`: gunicorn, whose master process never loads Django."""

import sys
from contextlib import suppress

from gunicorn.app.base import BaseApplication
from gunicorn.arbiter import Arbiter
from gunicorn.workers.base import Worker

from config.tuning import tune_process
from zapcore.errors import Refusal
from zapcore.runtime.logs import configured_formatter

OPTIONS = {
    "worker_class": "config.web_worker.Worker",
    "worker_connections": 10_000,
    "backlog": 4096,
    # Longer than proxies keep an idle connection, so that they close it and not we.
    "keepalive": 620,
    "timeout": 60,
    "graceful_timeout": 35,
    "http_parser": "auto",  # gunicorn-h1c, if this host could build it
    "sendfile": False,  # it would overtake a head that Exchange holds
    "limit_request_line": 8190,
    "control_socket_disable": True,
    "loglevel": "warning",
}


class Server(BaseApplication):  # type: ignore[misc]
    def __init__(self, options: dict[str, object]) -> None:
        self._options = options
        super().__init__()

    def load_config(self) -> None:
        for name, value in self._options.items():
            self.cfg.set(name, value)

    def load(self) -> object:
        from config.wsgi import application

        # isort: split
        from apps.connections.vault.token_renewal import keep_renewing_token
        from apps.metrics.store import keep_storing_metrics

        _refuse_another_schema()
        tune_process()
        keep_storing_metrics()
        keep_renewing_token()
        return application


def _refuse_another_schema() -> None:
    """In each process, since one that is restarted loads whatever code is installed by then."""
    from zapcore.runtime.db import DATABASE_DOWN, borrowed_connection
    from zapcore.runtime.schema import check_schema

    try:
        with suppress(*DATABASE_DOWN), borrowed_connection():
            check_schema()
    except Refusal as refusal:
        print(refusal, file=sys.stderr)
        sys.exit(Arbiter.WORKER_BOOT_ERROR)


def _format_logs(arbiter: Arbiter) -> None:
    """gunicorn's own lines quote the paths of requests that fail."""
    for handler in arbiter.log.error_log.handlers:
        handler.setFormatter(configured_formatter())


def _store_last_counts(_: Arbiter, worker: Worker) -> None:
    if worker.booted:  # only in the worker's own process: the master calls this too
        from apps.metrics.store import store_metrics

        store_metrics()


def serve(descriptor: int, workers: int) -> None:
    hooks = {"on_starting": _format_logs, "worker_exit": _store_last_counts}
    Server({**OPTIONS, **hooks, "bind": f"fd://{descriptor}", "workers": workers}).run()
