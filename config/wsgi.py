"""What a heavy web process serves. Hooks skip Django's request handling."""

from collections.abc import Callable, Iterable
from http import HTTPStatus
from io import BytesIO
from typing import Any
from wsgiref.types import StartResponse, WSGIEnvironment

from django.core.wsgi import get_wsgi_application

site = get_wsgi_application()

from apps.api.problems import status_of  # noqa: E402
from apps.triggers.hooks.wsgi import application as hooks  # noqa: E402
from zapcore.errors import Refusal  # noqa: E402
from zapcore.runtime import metrics  # noqa: E402
from zapcore.runtime.uploads import API_BYTES, read_upload  # noqa: E402


def application(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
    path = environ["PATH_INFO"]
    if path.startswith("/hooks/"):
        return hooks(environ, start_response)
    if path.startswith("/api/"):
        return site(environ, _counting(start_response))
    return _page(environ, start_response)


def _page(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
    """Django reads a form before anyone has signed in, so the form is read for it."""
    try:
        form = read_upload(environ, API_BYTES)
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
