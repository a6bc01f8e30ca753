"""For how long a call can be made again without the app doing its work twice."""

import re
from typing import Any

from apps.integrations.calls import SAFE_METHODS
from apps.integrations.runtime.encoding import Parts
from zapcore.formats.times import parse_duration
from zapcore.outcomes import FOR_EVER

_IDEMPOTENT_METHODS = frozenset({"PUT", "DELETE"})  # by RFC 9110, besides the safe ones
_GRAPHQL_KEYS = frozenset({"query", "variables", "operationName", "extensions"})
_GRAPHQL_QUERY = re.compile(r"(?:\s|#.*+)*+(?:\{|query\b\s*+\w*+\s*+[({@]|fragment\s)")


def repeatable_for(
    method: str, parts: Parts, of_call: bool | None, of_action: bool | str | None
) -> float:
    """Seconds. The last two are what the manifest or the code says under `idempotent`."""
    if of_call is not None:
        return FOR_EVER if of_call else 0
    if method in SAFE_METHODS or _is_graphql_query(parts.get("json")):
        return FOR_EVER
    return write_repeatable_for(method in _IDEMPOTENT_METHODS if of_action is None else of_action)


def write_repeatable_for(idempotent: bool | str | None) -> float:
    if isinstance(idempotent, str):
        return parse_duration(idempotent)
    return FOR_EVER if idempotent else 0


def is_graphql(body: Any) -> bool:
    return (
        isinstance(body, dict)
        and isinstance(body.get("query"), str)
        and body.keys() <= _GRAPHQL_KEYS
    )


def _is_graphql_query(body: Any) -> bool:
    return (
        is_graphql(body)
        and _GRAPHQL_QUERY.match(body["query"]) is not None
        and "mutation" not in body["query"]
    )
