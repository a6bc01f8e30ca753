"""Finds, at install, the replies from which a piece takes a token, whatever they call it.

Each reply to a request with a secret has any member that the piece reads. A member that the piece
then signs in with is a token.
"""

import re
from collections import defaultdict
from collections.abc import Collection
from typing import Any

from apps.integrations.manifest import App
from apps.integrations.pieces.calling import Report
from apps.integrations.pieces.placeholders import PLACE, plain_logins, uses_in
from apps.integrations.pieces.rehearsal import Rehearsal
from apps.integrations.pieces.tokens import exchange_of
from apps.integrations.runtime.scripts import HttpService
from zapcore.net.http import Reply, Request

_VALUE = re.compile(r"zctrace(\d{1,9})x(?:((?:[0-9a-f]{2}){0,100})x)?")
_MADE_UP = re.compile(r"(?<=/)(1|\S*(zc\w+\.invalid|zctrace)\S*)(?= )")


class Tracing(Rehearsal):
    def __init__(self, app: App, code: bytes, account_id: int, places: Collection[str]) -> None:
        super().__init__(app, code, account_id)
        self.tokens: dict[str, set[str]] = defaultdict(set)  # their names, by `exchange_of`
        self.places = set(places)  # and where the tokens go
        self._exchanges: list[str] = []  # by the number in _VALUE
        self._stored: dict[str, Any] = {}
        self._use_store = self._keep

    def trace(self, kind: str) -> None:
        self.try_all(kind)
        if self._stored:  # one action may sign in for another, which came before it
            self.try_all(kind)

    def attempt(self, do: str, **order: Any) -> Report:
        return super().attempt(do, **order, isTraced=True)

    def request(self, asked: HttpService) -> Reply:
        request = Request(asked.method.upper(), asked.url, asked.headers, asked.body)
        for place, text in plain_logins(request, self.places):
            for number, name in _VALUE.findall(text) if PLACE.fullmatch(place) else ():
                for exchange in self._exchanges[int(number) :][:1]:
                    self.tokens[exchange].add(bytes.fromhex(name).decode(errors="replace"))
                    self.places.add(place)
        reply = super().request(asked)
        if not (uses := uses_in(request)):
            return reply
        value = f"zctrace{len(self._exchanges)}x"
        self._exchanges.append(_MADE_UP.sub("*", exchange_of(request, uses)))
        return Reply(200, reply.headers | {"x-zctrace": value}, value.encode(), asked.url)

    def _keep(self, _: str, action: str, values: list[Any]) -> Any:
        match action, values:
            case "set_many", [dict(entries)]:
                self._stored |= entries
        return self._stored
