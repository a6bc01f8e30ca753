"""gunicorn's gevent worker, which serves either the port or a fast worker."""

import socket
import time
from functools import cache, lru_cache
from typing import Any

import gevent
from gunicorn import util
from gunicorn.http import wsgi
from gunicorn.workers.ggevent import GeventWorker

_http_date = lru_cache(maxsize=1)(util.http_date)


class JoiningSocket:
    """Sends a reply's head with the start of its body, in one packet."""

    def __init__(self, client: socket.socket) -> None:
        self._client = client
        self._head: bytes | None = None

    def __getattr__(self, name: str) -> Any:
        return getattr(self._client, name)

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
    order: socket.socket | None  # of a heavy worker: where its requests come from

    def patch(self) -> None:
        # Patching again searches every package for plugins, which takes far longer than a page.
        if not self.order:
            super().patch()

    def run(self) -> None:
        self._waits: dict[Any, gevent.Timeout] = {}
        # For each request gunicorn would look up its settings and log, and format the date, anew.
        self.cfg.__dict__ |= {name: each.get() for name, each in self.cfg.settings.items()}
        util.http_date = lambda: _http_date(int(time.time()))
        wsgi.WSGIErrorsWrapper = cache(wsgi.WSGIErrorsWrapper)
        if self.order:
            self._serve_a_fast_worker(self.order)
        else:
            super().run()

    def _serve_a_fast_worker(self, control: socket.socket) -> None:
        from config.web import heavy

        for listener in self.sockets:
            listener.close()
        serving = gevent.spawn(heavy.serve, control)
        while not serving.ready():
            self.notify()
            if not self.alive:
                control.shutdown(socket.SHUT_WR)  # asks to be sent no more
            serving.join(1)

    def handle(self, *connection: object) -> None:
        try:
            super().handle(*connection)
        finally:
            self._waits.pop(gevent.getcurrent(), None)

    def handle_request(
        self, listener: object, request: object, client: socket.socket, address: object
    ) -> None:
        joining = JoiningSocket(client)
        try:
            super().handle_request(listener, request, joining, address)
        finally:
            joining.flush()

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
