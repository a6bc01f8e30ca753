"""/hooks/..., served without Django's request handling, which costs more than a hook does."""

import logging
import re
from collections.abc import Hashable, Iterable
from http.client import responses
from uuid import UUID
from wsgiref.types import StartResponse, WSGIEnvironment

from apps.runs.health import note_refused_hook
from apps.triggers.hooks.answers import Answer, Refused, problem
from apps.triggers.hooks.app_level import receive_for_app
from apps.triggers.hooks.reading import read_request
from apps.triggers.hooks.receiving import receive
from apps.triggers.hooks.shared import receive_shared, subscriptions_to
from apps.triggers.hooks.targets import get_target, no_such_hook
from zapcore.errors import Refusal, Unavailable
from zapcore.runtime import metrics
from zapcore.runtime.db import DATABASE_DOWN
from zapcore.runtime.limits import HOOK_BYTES
from zapcore.runtime.outages import report_outage
from zapcore.runtime.uploads import STRANGERS, Upload

logger = logging.getLogger(__name__)

_PATH = re.compile(
    r"/hooks/(?:(?P<zap>[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})(?:/(?P<token>[\w-]+))?"
    r"|apps/(?P<app>\w+)|shared/(?P<shared>[0-9a-f]{32}))/?",
    re.ASCII,
)
_METHODS = ("POST", "PUT", "GET", "HEAD")
_RESULTS = {429: "rate_limited", 500: "fault", 503: "unavailable"}


def application(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
    status, headers, body = _answer(environ)
    start_response(
        f"{status} {responses.get(status, '')}", [*headers, ("Content-Length", str(len(body)))]
    )
    return () if environ["REQUEST_METHOD"] == "HEAD" else (body,)


def _answer(environ: WSGIEnvironment) -> Answer:
    try:
        answer = _route(environ)
    except Refusal as refusal:
        note_refused_hook(refusal)
        return _refuse(refusal)
    except Exception as error:
        if report_outage(error) or isinstance(error, DATABASE_DOWN):
            note_refused_hook(error)
            return _refuse(Unavailable("The database is not available. Send the event again."))
        logger.exception("A hook could not be handled")
        return _refuse(Refused(500, "The server has a fault, which it has logged."))
    metrics.count_hook("accepted")  # whatever status the Zap itself answers with
    return answer


def _refuse(refusal: Refusal) -> Answer:
    answer = problem(refusal)
    metrics.count_hook(_RESULTS.get(answer.status, "refused"))
    return answer


def _route(environ: WSGIEnvironment) -> Answer:
    path = _PATH.fullmatch(environ["PATH_INFO"])
    if path is None:
        raise no_such_hook()
    if environ["REQUEST_METHOD"] not in _METHODS:
        raise Refused(405, "Send a hook with POST, PUT or GET.", ("Allow", ", ".join(_METHODS)))
    upload = Upload(environ, HOOK_BYTES, lambda: _owner(path))
    try:
        incoming = read_request(environ, upload)
        if path["app"]:
            return receive_for_app(path["app"], incoming)
        if path["shared"]:
            return receive_shared(path["shared"], incoming)
        return receive(path["zap"], path["token"] or "", incoming)
    finally:
        upload.close()


def _owner(path: re.Match[str]) -> Hashable:
    """Only a sender who knows an account's URL can spend that account's memory."""
    if path["zap"]:
        target, token = get_target(path["zap"]), path["token"] or ""
        if target.owns(token) or any(each.is_at(token, owned=False) for each in target.listeners):
            return target.account_id
    elif path["shared"] and (subscriptions := subscriptions_to(UUID(path["shared"]))):
        return subscriptions[0].account_id
    return STRANGERS
