"""Whose a request is. That decides only whom it waits with, and grants nothing."""

import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from wsgiref.types import WSGIEnvironment

import gevent
from cachetools import TTLCache, cached
from django.conf import settings
from django.contrib.auth import SESSION_KEY
from django.contrib.sessions.models import Session

from apps.accounts.models import ApiToken, Member
from apps.accounts.shared_reads import read_together
from apps.accounts.tokens import digest_of
from apps.console.sessions import CHOSEN_ACCOUNT
from apps.triggers.hooks.wsgi import account_at
from zapcore.errors import Refusal
from zapcore.runtime.db import DATABASE_DOWN

_SESSION = re.compile(rf"\b{settings.SESSION_COOKIE_NAME}=(\w{{32}})", re.ASCII)
_PATIENCE_SECONDS = 2


def account_behind(environ: WSGIEnvironment) -> int | None:
    """None for a stranger. The heavy process will say so, if the database is away."""
    with suppress(Refusal, *DATABASE_DOWN), gevent.Timeout(_PATIENCE_SECONDS, False):
        if environ["PATH_INFO"].startswith("/hooks/"):
            return account_at(environ["PATH_INFO"])
        token = environ.get("HTTP_AUTHORIZATION", "").strip().partition(" ")[2].strip()
        if token and (account_id := _account_of_token(digest_of(token))):
            return account_id
        if session := _SESSION.search(environ.get("HTTP_COOKIE", "")):
            return _account_of_session(session[1])
    return None


def _remembered(
    read_all: Callable[[set[str]], Mapping[str, int | None]],
) -> Callable[[str], int | None]:
    return cached(TTLCache(maxsize=10_000, ttl=60))(read_together(read_all))


@_remembered
def _account_of_token(digests: set[str]) -> dict[str, int | None]:
    rows = ApiToken.objects.filter(digest__in=digests).values_list("digest", "member__account")
    return dict.fromkeys(digests) | dict(rows)


@_remembered
def _account_of_session(keys: set[str]) -> dict[str, int | None]:
    found: dict[str, int | None] = dict.fromkeys(keys)
    for row in Session.objects.filter(pk__in=keys):
        session = row.get_decoded()
        members = Member.objects.filter(user=session.get(SESSION_KEY, 0)).order_by("pk")
        accounts = list(members.values_list("account", flat=True))
        chosen = session.get(CHOSEN_ACCOUNT)
        found[row.pk] = chosen if chosen in accounts else next(iter(accounts), None)
    return found
