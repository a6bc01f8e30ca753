"""Hooks and the health checks skip Django's request handling; everything else gets it."""

from collections.abc import Callable, Iterable
from contextlib import closing
from http import HTTPStatus
from io import BytesIO
from typing import Any
from wsgiref.types import StartResponse, WSGIEnvironment

from django.core.wsgi import get_wsgi_application

site = get_wsgi_application()

from apps.api.bodies import API_BYTES  # noqa: E402
from apps.api.problems import status_of  # noqa: E402
from apps.runs.health import check_health  # noqa: E402
from apps.runs.probe import database_problem  # noqa: E402
from apps.triggers.hooks.wsgi import application as hooks  # noqa: E402
from zapcore.errors import Refusal  # noqa: E402
from zapcore.formats import jsonio  # noqa: E402
from zapcore.runtime import metrics  # noqa: E402
from zapcore.runtime.uploads import STRANGERS, Upload  # noqa: E402


def application(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
    path = environ["PATH_INFO"]
    if path.startswith("/hooks/"):
        return hooks(environ, start_response)
    if path == "/healthz":
        return _health(start_response, list(check_health().problems))
    if path == "/healthz/hooks":
        return _health(start_response, ["postgres"] if database_problem() else [])
    if path.startswith("/api/"):
        return site(environ, _counting(start_response))
    return _page(environ, start_response)


def _page(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
    """Django reads a form before anyone has signed in, so the form is read for it."""
    with closing(Upload(environ, API_BYTES, lambda: STRANGERS)) as upload:
        try:
            form = upload.read()
            upload.await_turn_to_parse(len(form))
        except Refusal as refusal:
            status = HTTPStatus(status_of(refusal))
            start_response(f"{status} {status.phrase}", [("Content-Type", "text/plain")])
            return [str(refusal).encode()]
        environ.update({"wsgi.input": BytesIO(form), "CONTENT_LENGTH": str(len(form))})
        return site(environ, start_response)


def _counting(start_response: StartResponse) -> StartResponse:
    def start(status: str, *rest: Any) -> Callable[[bytes], object]:
        metrics.count_request(served=not status.startswith("5"))
        return start_response(status, *rest)

    return start


def _health(start_response: StartResponse, failing: list[str]) -> list[bytes]:
    """It needs no token, so it names the checks that fail and says no more."""
    answer = {"status": "unavailable", "failing": failing} if failing else {"status": "ready"}
    body = jsonio.dumps(answer)
    headers = {
        "Content-Type": "application/json",
        "Content-Length": str(len(body)),
        "Cache-Control": "no-store",
    }
    start_response("503 Service Unavailable" if failing else "200 OK", list(headers.items()))
    return [body]
