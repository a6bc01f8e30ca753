"""Reading requests' bodies and writing replies', with the JSON rules of the rest of the engine."""

from collections.abc import Iterable, Mapping
from typing import Any, cast

from django.http import HttpRequest
from rest_framework.negotiation import DefaultContentNegotiation
from rest_framework.renderers import BaseRenderer
from rest_framework.request import Request

from apps.accounts.actors import Actor
from zapcore.formats import jsonio
from zapcore.net.redaction_mark import MARK
from zapcore.runtime.db import release_connection
from zapcore.runtime.limits import MB, Limit
from zapcore.runtime.uploads import Upload

API_BYTES = Limit("ZAPCORE_MAX_API_BYTES", 10 * MB)
_UPLOAD = "zapcore.upload"


def read_body(request: Request) -> bytes:
    """Its memory is claimed until `release_body`."""
    release_connection()  # the sender may be slow
    account_id = cast(Actor, request.auth).account_id
    upload = request.META[_UPLOAD] = Upload(request.META, API_BYTES, lambda: account_id)
    body = upload.read()
    upload.await_turn_to_parse(len(body))
    return body


def release_body(request: HttpRequest) -> None:
    if upload := request.META.pop(_UPLOAD, None):
        upload.close()


class JsonRenderer(BaseRenderer):
    media_type = "application/json"
    format = "json"
    charset = None

    def render(
        self,
        data: Any,
        accepted_media_type: str | None = None,
        renderer_context: Mapping[str, Any] | None = None,
    ) -> bytes:
        # Programs see the mark as plain `[redacted]`.
        return b"" if data is None else jsonio.dumps(data).replace(MARK.encode(), b"[redacted]")


class AlwaysJson(DefaultContentNegotiation):
    """There is one format, so `Accept` is no reason to refuse a call."""

    def select_renderer(
        self, request: Request, renderers: Iterable[BaseRenderer], format_suffix: str | None = None
    ) -> tuple[BaseRenderer, str]:
        return JsonRenderer(), JsonRenderer.media_type
