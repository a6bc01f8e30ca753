"""A piece is given a placeholder for each secret. Here the secret takes its place in a request.

That happens only where an app takes credentials. Anywhere else the secret would be content, which
the piece could read back.
"""

import binascii
import re
from base64 import b64decode, b64encode
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from secrets import token_hex
from typing import NamedTuple
from urllib.parse import parse_qsl, quote

from django.utils.crypto import salted_hmac

from zapcore.errors import Refusal
from zapcore.formats import jsonio
from zapcore.formats.bodies import media_type
from zapcore.formats.credentials import names_credential, signs_in
from zapcore.net.http import Request

PLACEHOLDER = re.compile(r"zcsecret(?:[0-9a-f]{24}|x[0-9a-f]+x)")  # the second: see `tokens`
PLACE = re.compile(r"(header|query|body) \S{1,100}|path /\S{0,200}")
ELSEWHERE = "content"  # a place that cannot be approved

# No app stores these, and some want a key in two of them.
_LOGINS = ("header authorization", "header apikey", "header api-key", "header x-api-key")
_LOGIN_MEMBER = re.compile(r"(access|api|auth|oauth|private).?token|api.?key", re.I)
_SESSION_HEADER = re.compile(r"(session(.?key)?|auth|authentication|\bsid|\bticket)$", re.I)
_SESSION_MEMBER = re.compile(r"session.?(id|key|token)?|_?sid|auth|token|ticket|jwt", re.I)
_IN_BYTES = re.compile(PLACEHOLDER.pattern.encode())
_URL = re.compile(
    r"(?P<origin>[^/]*//[^/?#]*|)(?P<path>[^?#]*)\??(?P<query>[^#]*)(?P<fragment>.*)", re.S
)
_PART = re.compile(r'; name="([^"\r\n]+)"\r\n\r\n(\w+)\r\n--')


class Use(NamedTuple):
    placeholder: str
    place: str  # such as `header authorization`, `query key`, `body token` or `path /bot`


class Misplaced(Exception):
    """Its text is the place."""


def placeholder_for(connection_id: object, field: str) -> str:
    """The same in every process, and after a refresh. Those who send a Zap data cannot guess it."""
    mac = salted_hmac("piece", f"{connection_id} {field}", algorithm="sha256")
    return f"zcsecret{mac.hexdigest()[:24]}"


def uses_in(request: Request) -> list[Use]:
    url = _URL.fullmatch(request.url)
    assert url
    uses = [Use(each, ELSEWHERE) for each in PLACEHOLDER.findall(url["origin"] + url["fragment"])]
    for name, text in request.headers.items():
        found = PLACEHOLDER.findall(text) or PLACEHOLDER.findall(_decoded(text))
        uses += [Use(each, f"header {name.lower()}") for each in found]
    uses += _uses_as_members("query", "form", url["query"])
    uses += [
        Use(found[0], f"path {url['path'][: found.start()]}")
        for found in PLACEHOLDER.finditer(url["path"])
    ]
    if isinstance(request.body, bytes) and _IN_BYTES.search(request.body):
        uses += _uses_as_members("body", _kind_of(request), request.body.decode(errors="replace"))
    return uses


def logins_in(request: Request) -> Iterator[str]:
    """The values of its headers and parameters that are named for a credential."""
    for name, text in [*request.headers.items(), *parse_qsl(request.url.partition("?")[2])]:
        if names_credential(name, signatures=False):
            yield _decoded(text) or text


def misplaced(
    request: Request, uses: list[Use], places: Collection[str], allowed: Collection[str] = ()
) -> Iterator[Use]:
    """A secret goes only in the piece's `places`, and a request signs in once.

    So a second copy is content, and so is one that goes with somebody else's login, unless a person
    has `allowed` its place by name.
    """
    copies = Counter(use.placeholder for use in uses)
    is_strangers = any(use.place not in _LOGINS for use in uses) and any(
        login and not PLACEHOLDER.search(login) for login in _sure_logins(request, places)
    )
    for use in uses:
        is_content = use.place not in _LOGINS and (is_strangers or copies[use.placeholder] > 1)
        if use.place not in allowed and (is_content or use.place not in places):
            yield use


def _sure_logins(request: Request, places: Collection[str]) -> Iterator[str]:
    """Fewer than `logins_in`, since a parameter such as `key` or `token` is often plain data."""
    for name, text in request.headers.items():
        if names_credential(name, in_transit=False) or f"header {name.lower()}" in places:
            yield text if PLACEHOLDER.search(text) else _decoded(text) or text
    yield from (text for _, text in _logins_in_members(request, places))


def plain_logins(request: Request, places: Collection[str]) -> Iterator[tuple[str, str]]:
    """What it signs in with other than placeholders, both as sent and decoded, after its place."""
    found = [*_logins_in_members(request, places, is_bare=not uses_in(request))]
    for name, text in request.headers.items():
        place = f"header {name.lower()}"
        if signs_in(name) or _SESSION_HEADER.search(name) or place in places:
            user, _, password = (login := _decoded(text)).partition(":")
            if not PLACEHOLDER.search(login):
                found += [(place, text), (place, password or user)]
    return ((place, text) for place, text in found if not PLACEHOLDER.search(text))


def _logins_in_members(
    request: Request, places: Collection[str], *, is_bare: bool = False
) -> Iterator[tuple[str, str]]:
    """`is_bare`: it has no secret, so a member such as `sid` must be how it signs in."""
    members: dict[str, Iterable[tuple[str, object]]] = {
        "query": parse_qsl(request.url.partition("?")[2]),
        "body": body_members(request),
    }
    for part, each in members.items():
        for name, value in each:
            if (
                _LOGIN_MEMBER.fullmatch(name)
                or (part == "query" and f"query {name}" in places)
                or (is_bare and isinstance(value, str) and _SESSION_MEMBER.fullmatch(name))
            ):
                yield f"{part} {name}", str(value or "")


def body_members(request: Request) -> Iterable[tuple[str, object]]:
    if not isinstance(request.body, bytes):
        return []
    return _members(_kind_of(request), request.body.decode(errors="replace"))


def with_secrets(
    request: Request,
    secrets: Mapping[str, str],
    places: Collection[str],
    allowed: Collection[str] = (),
    granted: Collection[Use] = (),
) -> Request:
    """`secrets` are by placeholder. Raises Misplaced. With none to swap, it is the same request.

    A use that is `granted` is of a token that has a place of its own.
    """
    if not (uses := uses_in(request)):
        return request
    for use in misplaced(request, uses, places, allowed):
        if use not in granted:
            raise Misplaced(use.place)
    if any(use.placeholder not in secrets for use in uses):
        raise Misplaced(ELSEWHERE)

    def swap(text: str, escape: Callable[[str], str] = str) -> str:
        return PLACEHOLDER.sub(lambda found: escape(secrets[found[0]]), text)

    def header(text: str) -> str:
        if not PLACEHOLDER.search(text) and PLACEHOLDER.search(login := _decoded(text)):
            return "".join(text.rpartition(" ")[:2]) + b64encode(swap(login).encode()).decode()
        return swap(text)

    if isinstance(body := request.body, bytes):
        escape = {"json": _for_json, "form": _for_url}.get(_kind_of(request), str)
        body = _IN_BYTES.sub(lambda found: escape(secrets[found[0].decode()]).encode(), body)
    headers = {name: header(text) for name, text in request.headers.items()}
    return Request(request.method, swap(request.url, _for_url), headers, body)


def _for_json(secret: str) -> str:
    return jsonio.dumps(secret).decode()[1:-1]


def _for_url(secret: str) -> str:
    return quote(secret, safe=":")


def _decoded(header: str) -> str:
    """What a header's last word holds, if that is text in base64, as in Basic."""
    with suppress(binascii.Error, ValueError):
        return b64decode(header.rpartition(" ")[2], validate=True).decode()
    return ""


def _kind_of(request: Request) -> str:
    types = (text for name, text in request.headers.items() if name.lower() == "content-type")
    return media_type(next(types, "")).kind


def _uses_as_members(part: str, kind: str, text: str) -> list[Use]:
    """Each placeholder that is written must be the whole value of a member.

    They are tagged first, or one that is spelled with escapes could pass for one in content.
    """
    if not (written := PLACEHOLDER.findall(text)):
        return []
    tag = token_hex(8)
    uses = [
        Use(value.removesuffix(tag), f"{part} {name}")
        for name, value in _members(kind, PLACEHOLDER.sub(rf"\g<0>{tag}", text))
        if isinstance(value, str)
        and value.endswith(tag)
        and PLACEHOLDER.fullmatch(value[: -len(tag)])
    ]
    return uses if len(uses) == len(written) else [Use(each, ELSEWHERE) for each in written]


def _members(kind: str, text: str) -> Iterable[tuple[str, object]]:
    if kind == "form":
        return parse_qsl(text)
    if kind == "multipart":
        return _PART.findall(text)
    with suppress(Refusal):
        if kind == "json" and isinstance(value := jsonio.loads(text.encode()), dict):
            return value.items()
    return []
