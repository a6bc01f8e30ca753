"""Tokens that a piece has in the clear, since nothing showed what they were until it used them."""

from collections.abc import Callable, Collection, Hashable, Mapping
from typing import Any, NamedTuple

from cachetools import LRUCache

from apps.integrations.pieces.placeholders import uses_in
from apps.integrations.pieces.tokens import seal, tokens_sent
from zapcore.formats import jsonio
from zapcore.formats.origins import origin_of
from zapcore.lanes import require_heavy_lane
from zapcore.net.http import Request
from zapcore.net.redaction import Redactor

_MOST_REMEMBERED = 32


class _Sent(NamedTuple):
    place: str
    origin: str | None


# None for one that did not sign its request in, such as a key that the piece gives a webhook.
# That is redacted, but the piece needs it in the clear.
type _Tokens = dict[str, _Sent | None]

# A process may have a token in its memory at its next call. There are far fewer processes.
_by_process: LRUCache[Hashable, _Tokens] = LRUCache(2000)


class Exposed:
    """For one call of a piece."""

    def __init__(self, process: Hashable, connection: Mapping[str, Any], given: Any) -> None:
        """What is `given` is the user's own, even if the piece signs in with it."""
        self._process, self._connection, self._given = process, connection, given
        self._tokens: _Tokens = {}
        self.redactor: Redactor | None = None
        self.catch_up()

    def catch_up(self) -> None:
        """With what the same processes have shown in other calls."""
        if known := _by_process.get(self._process):
            self._add(known)

    def note(self, request: Request, places: Collection[str]) -> bool:
        """False if it takes one of them to another host as content."""
        sent, origin = tokens_sent(request, places), origin_of(request.url)
        if sent.keys() - self._tokens.keys():
            is_signed = bool(uses_in(request))
            self._add(
                {
                    token: None if is_signed and place.startswith("body") else _Sent(place, origin)
                    for token, place in sent.items()
                }
            )
            known = _by_process.get(self._process, {}) | self._tokens
            _by_process[self._process] = dict([*known.items()][-_MOST_REMEMBERED:])
        foreign = [
            it for it, to in self._logins().items() if to.origin != origin and it not in sent
        ]
        if not foreign:
            return True
        head = "\n".join([request.url, *request.headers.values()]).encode(errors="replace")
        content = head + (request.body if isinstance(request.body, bytes) else b"")
        return Redactor(foreign).file(content) is content

    def sealed(self, value: Any) -> Any:
        """For the store. Each becomes a placeholder, which may go where the token went."""
        if not (logins := self._logins()):
            return value
        text = plain = jsonio.dumps(value)
        for token in sorted(logins, key=len, reverse=True):
            if (written := jsonio.dumps(token)[1:-1]) in text:
                placeholder = seal(token, self._connection, logins[token].place)
                text = text.replace(written, placeholder.encode())
        return Redactor(logins).value(value if text == plain else jsonio.loads(text))

    def _logins(self) -> dict[str, _Sent]:
        return {token: sent for token, sent in self._tokens.items() if sent}

    def _add(self, tokens: _Tokens) -> None:
        given = jsonio.dumps(self._given).decode()
        self._tokens = {it: to for it, to in tokens.items() if it not in given} | self._tokens
        self.redactor = Redactor(self._tokens) if self._tokens else None


class GuardedStore:
    """A piece often stores a token before it first uses it. So a write can be held back."""

    def __init__(self, use: Callable[[str, str, list[Any]], Any], exposed: Exposed) -> None:
        self.holds_back = False
        self._use, self._exposed = use, exposed
        self._known: dict[str, dict[str, Any]] = {}  # what was read or written, by scope
        self._unsaved: dict[str, dict[str, Any]] = {}

    def use(self, scope: str, action: str, values: list[Any]) -> Any:
        match action, values:
            case "set_many", [dict(entries)]:
                self._unsaved.setdefault(scope, {}).update(entries)
                if not self.holds_back:
                    self.save()
                elif not entries.items() <= self._known.get(scope, {}).items():
                    require_heavy_lane()  # as the write will, when more would have to be replayed
                return None
            case "get_many", _:
                found = self._use(scope, action, values)
                self._known.setdefault(scope, {}).update(found)
                return found | self._unsaved.get(scope, {})
        self.save()
        result = self._use(scope, action, values)
        for key in values[0] if action == "delete_many" else ():
            self._known.get(scope, {}).pop(key, None)
        return result

    def save(self) -> None:
        """What was held back, and again whatever is now known to hold a token."""
        for scope in self._known.keys() | self._unsaved.keys():
            known, unsaved = self._known.setdefault(scope, {}), self._unsaved.pop(scope, {})
            changed = {
                key: sealed
                for key, value in (known | unsaved).items()
                if (sealed := self._exposed.sealed(value)) != value or key in unsaved
            }
            if changed:
                self._use(scope, "set_many", [changed])
                known |= changed
