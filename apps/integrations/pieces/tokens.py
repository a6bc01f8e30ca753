"""Tokens that a piece signs in for by itself. It is given a placeholder for those too.

Such a placeholder is the token, encrypted for its connection. So the piece may keep it from one
call to the next, on any worker, and nothing has to be stored.
"""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from copy import replace
from typing import Any, NamedTuple
from urllib.parse import unquote

import msgspec
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESSIV
from django.utils.crypto import salted_hmac

from apps.integrations.partners.published import VERSION_FIELD
from apps.integrations.pieces.package import Piece
from apps.integrations.pieces.placeholders import PLACEHOLDER, Use, body_members, plain_logins
from zapcore.formats import jsonio
from zapcore.formats.bodies import parse_reply
from zapcore.formats.credentials import names_credential, signs_in
from zapcore.net.http import Reply, Request
from zapcore.net.redaction import Redactor, is_strong
from zapcore.net.redaction_mark import MARK

SEALED = re.compile(r"zcsecretx((?:[0-9a-f]{2})+)x")
_LOGIN_PATH = re.compile(
    r"(token|log_?[io]n|sign.?in|auth|authenticate|authorize|session|refresh)(/v?\d+|\.\w+)?/?$",
    re.I,
)
_SESSION = re.compile(r"(session|auth).?(id|key)?|sid|ticket|access|refresh|bearer", re.I)
_OAUTH_TOKEN = re.compile(r"(access|refresh)(_t|T)oken")
_BARE = ("", "id", "data", "result")  # how a reply that is nothing but a token may name it
_IN_TEXT = re.compile(r"""(?<![\w-])([\w-]{1,60})["']?\s?[:=>]\s?["']?([^\s"'<&,;]+)""")
_LABEL = re.compile(r"^[\w.-]+=(?=[^=])")  # as in a cookie
_GRANT = re.compile(rb'(^|&)grant_type=|[{,]\s*"grant_type"\s*:')
_PASSWORD = re.compile(r"(body|query) \w*(pass(word|wd)?|pwd|client_?secret|refresh_?token)", re.I)
_OF_A_LOGIN = re.compile(r"user|login|mail|ident|pass|pwd|client|grant|scope|audience|token", re.I)
_COOKIE = re.compile(r'(?:^|, )([^\s=;,]+)="?([^\s";,]+)')
_NO_SESSION = re.compile(r"[cx]srf|lang|locale|zone|^tz$", re.I)
_WORD = re.compile(r"""[^\s"'<>&,;]{4,}""")
_PLAIN = re.compile(r"://|@|^\d{4}-\d\d-\d\d|^[a-z_.-]+$")  # such as an address, a time or a scope
_SHORTEST = 4


class Token(NamedTuple):
    text: str
    place: str  # where it may go besides the piece's places, if anywhere


def is_login(request: Request, uses: list[Use], places: Collection[str] = ()) -> bool:
    """By its path, by OAuth's `grant_type`, or by a password where the piece has a header to use.

    A POST to `sessions` or `tokens` under a header's key makes one of the app's own records.
    """
    if not uses:
        return False
    path, _, query = request.url.partition("?")
    body = request.body if isinstance(request.body, bytes) else b""
    return bool(
        _LOGIN_PATH.search(path.removesuffix("s") if _in_body(uses) else path)
        or _GRANT.search(query.encode(errors="replace"))
        or (b"grant_type" in body and _GRANT.search(body))
        or (
            all(_PASSWORD.fullmatch(use.place) for use in uses)
            and any(place.startswith("header") for place in places)
        )
    )


def only_signs_in(request: Request, uses: list[Use], piece: Piece) -> bool:
    """Then it changes nothing. A path alone cannot tell, as `/authorize` may also take money."""
    if not is_login(request, uses, piece.places):
        return False
    has_password = _in_body(uses) and all(_PASSWORD.fullmatch(use.place) for use in uses)
    is_bare = has_password and all(_OF_A_LOGIN.search(name) for name, _ in body_members(request))
    return is_bare or bool(_traced_names(request, uses, piece))


def exchange_of(request: Request, uses: list[Use]) -> str:
    """Such as `POST /hello body password`. The rest of a path may differ for each connection."""
    end = PLACEHOLDER.sub("*", request.url.partition("?")[0].rstrip("/").rpartition("/")[2])
    return f"{request.method} /{end} {min(use.place for use in uses)}"


def with_sealed_cookies(reply: Reply, connection: Mapping[str, Any]) -> Reply:
    """Any may be a session. But one may also be a user's id, so the body is left as it is."""

    def sealed(cookie: re.Match[str]) -> str:
        name, text = cookie.groups()
        if not is_strong(text) or _NO_SESSION.search(name) or MARK in text:
            return cookie[0]
        return cookie[0].removesuffix(text) + seal(text, connection, "header cookie")

    if not (cookies := reply.headers.get("set-cookie")):
        return reply
    return replace(reply, headers=reply.headers | {"set-cookie": _COOKIE.sub(sealed, cookies)})


def tokens_in(reply: Reply, request: Request, uses: list[Use], piece: Piece) -> set[str]:
    """Some apps take their key in every body, so there a token must also look like one."""
    if not uses:
        return set()
    at_login, traced = is_login(request, uses, piece.places), _traced_names(request, uses, piece)
    if not (at_login or traced or _in_body(uses) or _mentions_oauth_token(reply.body)):
        return set()
    body = parse_reply(reply.body, reply.headers.get("content-type", "")).value
    members = [*_members(body, ""), *(it for it in reply.headers.items() if it[0] != "set-cookie")]
    if isinstance(body, str):
        members += [(name, unquote(text)) for name, text in _IN_TEXT.findall(body)]
    members = [(name, text.strip()) for name, text in members if MARK not in text]
    is_sure = at_login and (request.method != "GET" or _has_password_in_query(uses))

    def names_token(name: str) -> bool:
        if at_login:
            return signs_in(name) or bool(_SESSION.fullmatch(name))
        if not _in_body(uses):  # such as the token of each page that a user manages
            return bool(_OAUTH_TOKEN.fullmatch(name))
        return signs_in(name) and names_credential(name, in_transit=False)

    found = {
        text
        for name, text in members
        if names_token(name) and (len(text) >= _SHORTEST if is_sure else is_strong(text))
    }
    if reply.status >= 400:
        return found
    found |= {text for name, text in members if name in traced and _WORD.fullmatch(text)}
    if is_sure and not found:
        likely = [(name, text) for name, text in members if _is_opaque(name, text)]
        found = {text for name, text in likely if name in _BARE} or {text for _, text in likely}
    return found


def _traced_names(request: Request, uses: list[Use], piece: Piece) -> list[str]:
    if not piece.tokens:
        return []
    exchange = exchange_of(request, uses)
    at_any_path = re.sub(r"/\S*", "/*", exchange, count=1)
    return piece.tokens.get(exchange, []) + piece.tokens.get(at_any_path, [])


def _is_opaque(name: str, text: str) -> bool:
    is_plain = name.startswith("content-") or _PLAIN.search(text)
    return bool(_WORD.fullmatch(text)) and is_strong(text) and not is_plain


def tokens_sent(request: Request, places: Collection[str]) -> dict[str, str]:
    """Those that a piece has in the clear, each with its place."""
    words = {
        _LABEL.sub("", part.strip().rpartition(" ")[2]).strip('"'): place
        for place, text in plain_logins(request, places)
        for part in re.split("[;,]", text)
    }
    return {word: place for word, place in words.items() if is_strong(word)}


def hidden(reply: Reply, issued: set[str], known: set[str], connection: Mapping[str, Any]) -> Reply:
    """Each token that is `issued` becomes its placeholder, and any other echo is redacted.

    Those that are `known` include them.
    """
    if issued:
        sealed = {token: seal(token, connection) for token in issued}
        headers = {name: sealed.get(text, text) for name, text in reply.headers.items()}
        reply = replace(reply, headers=headers, body=_sealed_body(reply, sealed))
    tokens = {form for token in known for form in (token, token.rpartition(" ")[2])}
    return Redactor(tokens, [("Authorization", f"Bearer {it}") for it in tokens]).reply(reply)


def opened(uses: Iterable[Use], connection: Mapping[str, Any]) -> dict[str, Token]:
    """By placeholder. One that is another connection's is left out."""
    tokens = {}
    for match in filter(None, (SEALED.fullmatch(use.placeholder) for use in uses)):
        with suppress(InvalidTag):
            plain = _cipher(connection).decrypt(bytes.fromhex(match[1]), None).decode()
            text, _, place = plain.rpartition("\n")
            tokens[match[0]] = Token(text, place)
    return tokens


def seal(token: str, connection: Mapping[str, Any], place: str = "") -> str:
    plain = f"{token}\n{' '.join(place.splitlines())}".encode(errors="replace")
    return f"zcsecretx{_cipher(connection).encrypt(plain, None).hex()}x"


def _sealed_body(reply: Reply, sealed: Mapping[str, str]) -> bytes:
    body = parse_reply(reply.body, reply.headers.get("content-type", "")).value
    if isinstance(body, str):
        return re.sub(rb"[^\s\"'<>&,;]+", lambda word: _sealed_word(word[0], sealed), reply.body)
    if isinstance(body, dict | list) and (swapped := _swapped(body, sealed)) != body:
        return jsonio.dumps(swapped)
    return reply.body


def _cipher(connection: Mapping[str, Any]) -> AESSIV:
    """Its placeholders name the connection, and its other values say where its tokens go."""
    values = msgspec.json.encode({**connection, VERSION_FIELD: None}, order="sorted")
    return AESSIV(salted_hmac("piece token", values, algorithm="sha256").digest())


def _mentions_oauth_token(body: bytes) -> bool:
    """Quick, since it is asked of every reply."""
    return b"oken" in body and bool(_OAUTH_TOKEN.search(body.decode("latin-1")))


def _has_password_in_query(uses: list[Use]) -> bool:
    return any(use.place.startswith("query") and _PASSWORD.fullmatch(use.place) for use in uses)


def _in_body(uses: list[Use]) -> bool:
    return any(use.place.startswith("body") for use in uses)


def _members(value: Any, name: str) -> Iterator[tuple[str, str]]:
    if isinstance(value, str):
        yield name, value
    elif isinstance(value, dict):
        for key, member in value.items():
            yield from _members(member, name if key == "value" else key)
    elif isinstance(value, list):
        for member in value:
            yield from _members(member, name)


def _swapped(value: Any, sealed: Mapping[str, str]) -> Any:
    if isinstance(value, dict):
        return {name: _swapped(member, sealed) for name, member in value.items()}
    if isinstance(value, list):
        return [_swapped(member, sealed) for member in value]
    return sealed.get(value, value) if isinstance(value, str) else value


def _sealed_word(word: bytes, sealed: Mapping[str, str]) -> bytes:
    """A word is a token by itself, or after a name and `=`."""
    name, equals, rest = word.partition(b"=")
    for start, text in ((b"", word), (name + equals, rest)):
        if placeholder := sealed.get(unquote(text)):
            return start + placeholder.encode()
    return word
