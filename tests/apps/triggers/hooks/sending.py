"""Calls the hook application in this process, and reads what it stored."""

import hmac
import io
import json
from typing import NamedTuple
from urllib.parse import urlsplit

from requests.structures import CaseInsensitiveDict

from apps.runs.events import decode_event
from apps.runs.models import Run
from apps.triggers.hooks.wsgi import application


class Reply(NamedTuple):
    status: int
    headers: CaseInsensitiveDict
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


def send(url, body=b"", *, method="POST", secret=None, stream=None, **headers):
    """`body` is bytes or a JSON value. Header names have underscores for hyphens."""
    if not isinstance(body, bytes):
        body = json.dumps(body).encode()
    if secret:
        headers["x_hub_signature_256"] = signed(secret, body)
    environ = {
        "REQUEST_METHOD": method,
        "PATH_INFO": urlsplit(url).path,
        "QUERY_STRING": urlsplit(url).query,
        "CONTENT_TYPE": headers.pop("content_type", "application/json"),
        "CONTENT_LENGTH": str(headers.pop("content_length", len(body))),
        "wsgi.input": stream or io.BytesIO(body),
        "wsgi.input_terminated": True,
    } | {f"HTTP_{name.upper()}": value for name, value in headers.items()}
    started = []
    content = b"".join(application(environ, lambda *arguments: started.extend(arguments)))
    return Reply(int(started[0][:3]), CaseInsensitiveDict(started[1]), content)


def signed(secret, body):
    return "sha256=" + hmac.digest(secret.encode(), body, "sha256").hex()


def events_of(zap):
    stored = Run.objects.filter(zap_id=zap.pk).order_by("arrival").values_list("event", flat=True)
    return [decode_event(event) for event in stored]


def triggers_of(zap):
    return [event.trigger for event in events_of(zap)]
