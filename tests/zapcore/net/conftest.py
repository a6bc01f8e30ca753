from contextlib import suppress

import gevent.pool
import pytest
from gevent.server import StreamServer


@pytest.fixture(autouse=True)
def allow_loopback(monkeypatch):
    monkeypatch.setenv("ZAPCORE_EGRESS_ALLOW", "127.0.0.0/8")


class RawServer:
    """Answers each request with exact bytes, or by a function of the socket."""

    def __init__(self, answers, keep_open, **tls):
        self.requests = []
        self.sockets = []
        self._answers = list(answers)
        self._keep_open = keep_open
        self.server = StreamServer(("127.0.0.1", 0), self._serve, spawn=gevent.pool.Pool(), **tls)
        self.server.start()
        self.port = self.server.server_port
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.port}"

    def _serve(self, sock, _):
        self.sockets.append(sock)
        with suppress(OSError):
            while request := sock.recv(65536):
                self.requests.append(request)
                answer = self._answers.pop(0) if len(self._answers) > 1 else self._answers[0]
                answer(sock) if callable(answer) else sock.sendall(answer)
                if not self._keep_open:
                    return


@pytest.fixture
def serve():
    servers = []

    def start(*answers, keep_open=False, **tls):
        servers.append(RawServer(answers, keep_open, **tls))
        return servers[-1]

    yield start
    for each in servers:
        each.server.stop(timeout=0)
