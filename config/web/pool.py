"""A fast worker's heavy processes. Each serves one owner at a time, while there are enough."""

import os
import signal
import socket
from collections import Counter
from collections.abc import Hashable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from time import monotonic

import gevent
from gevent.lock import Semaphore

from config.web import heavy
from config.web.worker import Worker
from zapcore.runtime.limits import Limit

PROCESSES = Limit("ZAPCORE_WEB_HEAVY_PROCESSES", 6)
IDLE_SECONDS = Limit("ZAPCORE_WEB_HEAVY_IDLE_SECONDS", 30)
_CHECK_SECONDS = 0.5


@dataclass(eq=False)
class Process:
    control: socket.socket
    requests: Counter[Hashable] = field(default_factory=Counter)  # in flight, by owner
    size: int = 0  # of their bodies
    used_at: float = field(default_factory=monotonic)
    sending: Semaphore = field(default_factory=Semaphore)


class Pool:
    worker: Worker

    def __init__(self) -> None:
        self._processes: list[Process] = []

    @contextmanager
    def connect(self, owner: Hashable, size: int) -> Iterator[socket.socket]:
        """A socket for one request. It fails as any socket does if the process dies."""
        ours, theirs = socket.socketpair()
        with ours, theirs:
            process = choose(self._processes, owner) or self._start_process()
            process.requests += {owner: 1}
            process.size += size
            try:
                with process.sending, theirs:
                    socket.send_fds(process.control, [b"."], [theirs.fileno()])
                yield ours
            finally:
                process.requests -= {owner: 1}
                process.size -= size
                process.used_at = monotonic()

    def _start_process(self) -> Process:
        """Requests can be sent at once, and wait in its socket."""
        ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        self._processes.append(process := Process(ours))
        gevent.spawn(self._tend, process, theirs)
        return process

    def _tend(self, process: Process, theirs: socket.socket) -> None:
        """Closing its socket is what ends a process."""
        try:
            with theirs:
                socket.send_fds(heavy.orders, [b"."], [theirs.fileno()])
            self._ask_for_a_fork()
            while (greeting := _hear(process)) is None:
                self._ask_for_a_fork()
            while greeting and _hear(process) is None:
                if not process.requests and monotonic() - process.used_at > IDLE_SECONDS:
                    break
        finally:
            self._processes.remove(process)
            process.control.close()

    def _ask_for_a_fork(self) -> None:
        if self.worker.alive:
            os.kill(self.worker.ppid, signal.SIGTTIN)
        elif control := heavy.take_order():  # the master is stopping, and forks no more
            gevent.spawn(heavy.serve, control)


def choose(processes: list[Process], owner: Hashable) -> Process | None:
    """None if another is to be started. Past the limit, owners share those with least to do."""
    if own := [each for each in processes if owner in each.requests]:
        return own[0]
    if idle := [each for each in processes if not each.requests]:
        return max(idle, key=lambda each: each.used_at)  # so that the others can end
    if len(processes) < PROCESSES:
        return None
    return min(processes, key=lambda each: (each.size, each.requests.total()))


def _hear(process: Process) -> bytes | None:
    """None if it says nothing for a while, and empty if it has ended or is about to."""
    with gevent.Timeout(_CHECK_SECONDS, False):
        with suppress(ConnectionError):
            return process.control.recv(1)
        return b""
    return None


processes = Pool()
