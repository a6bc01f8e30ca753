"""Building a URL. A mapped value fills one host label, path segment or query value, and no more."""

import re
from typing import Any
from urllib.parse import quote, unquote

from zapcore.formats.origins import extend_url, is_absolute
from zapcore.formats.values import MISSING, as_text, show
from zapcore.mappings.budget import Evaluate, MappingBudget, MappingError
from zapcore.mappings.expressions import Mapping

_LONGEST_URL = 65_536
_IN_HOST = re.compile(r"(?:[A-Za-z][A-Za-z0-9+.-]*+:)?//([^/]*+)")
_HOST_PART = re.compile(r"[\w.-]++(?::[0-9]{1,5})?")
_SEGMENT_END = re.compile(r"[/?#]|$")


def compile_url(literals: list[str], mappings: list[Mapping]) -> Evaluate:
    head = literals[0].lstrip()
    parts = list(zip(mappings, literals[1:], strict=True))

    def render(context: Any, budget: MappingBudget) -> str:
        url, base_query = head, ""
        in_path: list[tuple[int, Mapping]] = []
        for mapping, after in parts:
            value = mapping.evaluate(context, budget)
            text = as_text(value)
            if len(url) + len(text) > _LONGEST_URL:
                raise MappingError(f"{mapping.source} makes the URL over {_LONGEST_URL:,} long.")
            in_query = "?" in url or "#" in url
            if value is MISSING:
                budget.note_missing(mapping.source)
            if not in_query and (value is MISSING or value is None):
                state = "missing" if value is MISSING else "null"
                raise MappingError(f"{mapping.source} is {state}, and the URL needs it.")
            if not url:
                text, base_query = _base(mapping, text, after)
            elif "everywhere" in mapping.escaped_for:
                pass
            elif not in_query and (host := _IN_HOST.fullmatch(url)):
                _check_host_part(mapping, text, host[1], after)
            else:
                if not in_query:
                    in_path.append((len(url), mapping))
                if "url" not in mapping.escaped_for:
                    text = quote(text, safe="")
            url += text + after
        for position, mapping in in_path:
            _check_segment(mapping, url, position)
        if base_query:
            address, mark, query = url.partition("?")
            return extend_url(f"{address}?{base_query}", mark + query)
        return url

    return render


def _base(mapping: Mapping, text: str, after: str) -> tuple[str, str]:
    """The start of the URL, and its query if that must move behind what the author adds."""
    if not (text := text.strip()):
        raise MappingError(f"{mapping.source} is empty, and the URL needs it.")
    address, _, query = text.partition("#")[0].partition("?")
    is_trusted = is_absolute(text) or "everywhere" in mapping.escaped_for
    if not is_trusted and ".." in re.split(r"[/\\]", unquote(address)):
        raise MappingError(f"{mapping.source} is {show(text)}, which would leave the base URL.")
    if after.startswith("/"):
        return address.rstrip("/"), query
    return (address, query) if after.startswith("?") else (text, "")


def _check_host_part(mapping: Mapping, text: str, host: str, after: str) -> None:
    lengthens_domain = "." in host and host[-1].isalnum() and not after.startswith((".", "-"))
    if lengthens_domain or not _HOST_PART.fullmatch(text):
        raise MappingError(
            f"{mapping.source} is {show(text)}, which cannot be part of the URL's host. "
            "Put a / before the mapping or, if you trust its value, add | raw."
        )


def _check_segment(mapping: Mapping, url: str, position: int) -> None:
    """Servers resolve these segments away, so the call would reach another resource."""
    end = _SEGMENT_END.search(url, position)
    segment = url[url.rfind("/", 0, position) + 1 : end.start() if end else None]
    if segment in ("", ".", ".."):
        state = f'"{segment}"' if segment else "empty"
        raise MappingError(f"{mapping.source} is {state}, which would change the URL's path.")
