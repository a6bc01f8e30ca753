"""gunicorn's gevent worker, made cheaper for small requests and quicker to stop."""

import socket
import time
from functools import lru_cache
from time import monotonic
from typing import Any

import gevent
from gunicorn import util
from gunicorn.workers.ggevent import GeventWorker

from zapcore.runtime.limits import BODY_SECONDS


class Exchange:
    """One request's socket. The request's body has a deadline, and the reply's head is sent with
    the start of its body, in one packet.
    """

    def __init__(self, client: socket.socket) -> None:
        self._client = client
        self._head: bytes | None = None
        self._deadline = 0.0

    def __getattr__(self, name: str) -> Any:
        return getattr(self._client, name)

    def recv(self, size: int) -> bytes:
        # From the first read, since a large body may have had to wait for room.
        self._deadline = self._deadline or monotonic() + BODY_SECONDS
        late = TimeoutError(f"The body took longer than {BODY_SECONDS.describe('seconds')}.")
        with gevent.Timeout(max(0, self._deadline - monotonic()), late):
            return self._client.recv(size)

    def sendall(self, data: bytes) -> None:
        if self._head is None:
            self._head = data
        else:
            data, self._head = self._head + data, b""
            self._client.sendall(data)

    def flush(self) -> None:
        """Send a head that no body has followed."""
        if self._head:
            self.sendall(b"")


class Worker(GeventWorker):  # type: ignore[misc]
    def init_process(self) -> None:
        self._waits: dict[Any, gevent.Timeout] = {}
        # A request reads two dozen settings, each through __getattr__ unless it is found here.
        self.cfg.__dict__.update({name: each.get() for name, each in self.cfg.settings.items()})
        date_of_second = lru_cache(maxsize=1)(util.http_date)
        util.http_date = lambda timestamp=None: date_of_second(int(timestamp or time.time()))
        super().init_process()

    def handle(self, *connection: object) -> None:
        try:
            super().handle(*connection)
        finally:
            self._waits.pop(gevent.getcurrent(), None)

    def handle_request(
        self, listener: object, request: Any, client: socket.socket, address: object
    ) -> None:
        exchange = request.unreader.sock = Exchange(client)
        try:
            super().handle_request(listener, request, exchange, address)
        finally:
            request.unreader.sock = client
            exchange.flush()

    def timeout_ctx(self) -> gevent.Timeout:
        """gunicorn wraps this around each wait for a request."""
        timeout = self._waits[gevent.getcurrent()] = gevent.Timeout(self.cfg.keepalive, False)
        return timeout

    def notify(self) -> None:
        super().notify()
        if not self.alive:
            gevent.get_hub().loop.run_callback(self._close_idle_connections)

    def _close_idle_connections(self) -> None:
        """Else a stop would wait for their clients to leave."""
        for greenlet in list(self._waits):
            timeout = self._waits.get(greenlet)
            if timeout is not None and timeout.pending:
                greenlet.throw(timeout)
