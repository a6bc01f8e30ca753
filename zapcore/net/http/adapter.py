"""Lets a library that is built on requests make its calls through a function of ours."""

from collections.abc import Callable
from io import BytesIO
from typing import Any

from requests import PreparedRequest, Response, Session
from requests.adapters import BaseAdapter

from zapcore.net.http.messages import Reply, Request


class _Adapter(BaseAdapter):
    def __init__(self, send: Callable[[Request], Reply]) -> None:
        self._send = send

    def send(self, request: PreparedRequest, *_: Any, **__: Any) -> Response:
        body: Any = request.body.encode() if isinstance(request.body, str) else request.body
        headers = {name: str(value) for name, value in request.headers.items()}
        reply = self._send(Request(str(request.method), str(request.url), headers, body))
        response = Response()
        response.request, response.url = request, reply.url
        response.status_code, response.raw = reply.status, BytesIO(reply.body)
        response.headers.update(reply.headers)
        return response

    def close(self) -> None:
        """It holds no connection."""


def route_session(session: Session, send: Callable[[Request], Reply]) -> None:
    session.trust_env = False  # or .netrc would add credentials
    session.headers.clear()
    session.adapters = {"": _Adapter(send)}
