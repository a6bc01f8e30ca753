"""A worker's care of its heavy lane's parent, which runs only while there has lately been work."""

import logging
from contextlib import suppress
from subprocess import Popen

import gevent
from redis import RedisError

from zapcore.fairqueue.heavy import count_waiting_turns
from zapcore.launcher.processes import Program, kill_group
from zapcore.launcher.up import ROLE_STOP_SECONDS, own_command

logger = logging.getLogger(__name__)

_CHECK_SECONDS = 0.2
_RESTART_SECONDS = 1


class HeavyLaneProcess:
    def __init__(self) -> None:
        patience = ROLE_STOP_SECONDS - 5  # the worker must outlast it
        self._program = Program("The heavy lane", own_command("heavy"), stop_seconds=patience)
        self._process: Popen[bytes] | None = None
        self._is_stopping = False

    def start_on_demand(self) -> None:
        gevent.spawn(self._keep_tending)

    def _keep_tending(self) -> None:
        while not self._is_stopping:
            try:
                self._tend()
            except OSError as error:
                logger.error("The heavy lane cannot be started: %s", error)
                gevent.sleep(_RESTART_SECONDS)
            gevent.sleep(_CHECK_SECONDS)

    def _tend(self) -> None:
        if self._process is None:
            with suppress(RedisError):
                if count_waiting_turns() and not self._is_stopping:
                    self._process = self._program.start()
        elif (status := self._process.poll()) is not None:
            kill_group(self._process)
            self._process = None
            if status:
                logger.error("The heavy lane ended with status %d.", status)
                gevent.sleep(_RESTART_SECONDS)

    def ask_to_stop(self) -> None:
        """It drains beside the worker. A second signal would make Celery stop at once."""
        was_stopping, self._is_stopping = self._is_stopping, True
        if self._process and not was_stopping:
            self._program.ask_to_stop(self._process)

    def wait(self) -> None:
        self.ask_to_stop()
        if self._process:
            self._program.wait_or_kill(self._process)
