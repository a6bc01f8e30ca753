"""Wording for problems: field paths, and hints for misspelt names."""

from collections.abc import Iterable
from difflib import get_close_matches

from zapcore.errors import Invalid, Problem
from zapcore.formats.values import show


def join_field(parent: str, child: str | int) -> str:
    if isinstance(child, int):
        return f"{parent}[{child}]"
    if not parent or not child or child.startswith("["):
        return parent + child
    return f"{parent}.{child}"


def problems_under(parent: str, error: Invalid) -> list[Problem]:
    return [Problem(join_field(parent, field), message) for field, message in error.problems]


def no_such(kind: str, name: str, known: Iterable[str]) -> str:
    return f"There is no {kind} called {show(name)}.{suggest(name, known)}"


def suggest(word: str, known: Iterable[str]) -> str:
    """A sentence to append: the nearest known name or, if none is near, all of a short list."""
    names = list(known)
    if nearest := get_close_matches(word[:100].lower(), names, n=1):
        return f" Did you mean '{nearest[0]}'?"
    return f" Use one of: {', '.join(names)}." if 0 < len(names) <= 20 else ""
