"""JSONPath. A path to one value is plain look-ups; the library runs the rest, metered."""

import re
from collections.abc import Iterable, Iterator
from contextvars import ContextVar
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from typing import Any

from jsonpath_rfc9535 import (
    JSONPathEnvironment,
    JSONPathError,
    JSONPathNode,
    JSONPathNodeList,
    JSONPathQuery,
)
from jsonpath_rfc9535.filter_expressions import (
    Expression,
    FilterContext,
    FilterQuery,
    RelativeFilterQuery,
    RootFilterQuery,
)
from jsonpath_rfc9535.segments import JSONPathRecursiveDescentSegment
from jsonpath_rfc9535.selectors import FilterSelector, IndexSelector, NameSelector

from zapcore import limits
from zapcore.errors import Problem
from zapcore.files import is_file
from zapcore.mappings.budget import MAPPING_WORK, Budget, Evaluate, InvalidMapping, MappingError
from zapcore.timeslice import Timeslice
from zapcore.values import MISSING, show

Keys = tuple[str | int, ...]

SMART_QUOTES = "\u201c\u201d\u201e\u2018\u2019\u00ab\u00bb"
QUOTED = r""""(?>(?:[^"\\]|\\.)*)"|'(?>(?:[^'\\]|\\.)*)'"""
# Wider than the RFC's shorthand, for names such as x-github-event, @id and dc:creator.
NAME = rf"(?>(?:[\w@$#:-]|[^\x00-\x7f\s{SMART_QUOTES}])+)"
_LONGEST_PATH = 2000
_CPU_SECONDS = 2
_REWRITABLE = re.compile(rf"{QUOTED}|[\[\]]|(\.\.?)({NAME})")
_spending: ContextVar[tuple[Budget, Timeslice]] = ContextVar("spending")


class _Environment(JSONPathEnvironment):
    max_recursion_depth = 2 * limits.JSON_DEPTH  # a run's data wraps what it was given

    def setup_function_extensions(self) -> None:
        super().setup_function_extensions()
        # These two backtrack, so one pattern could stall a worker.
        del self.function_extensions["match"], self.function_extensions["search"]


_environment = _Environment()


@dataclass(frozen=True, slots=True)
class Path:
    reads: tuple[Keys, ...]  # the fixed start of the path, and of each `$` path in its filters
    evaluate: Evaluate

    def find(self, value: Any) -> Any:
        """The value or MISSING; a list if the path is not singular. May raise MappingError."""
        return self.evaluate(value, Budget())

    __call__ = find


def compile_path(jsonpath: str) -> Path:
    """Compile a JSONPath whose leading `$.` is optional. Raises InvalidMapping."""
    try:
        return parse_path(jsonpath.strip())
    except ValueError as error:
        raise InvalidMapping(Problem("", str(error))) from None


@lru_cache(maxsize=512)  # the same few are written again and again, and parsing one is slow
def parse_path(text: str) -> Path:
    if len(text) > _LONGEST_PATH:
        raise ValueError(f"A path can have at most {_LONGEST_PATH:,} characters.")
    try:
        query = _environment.compile(_standard_form(text))
    except (JSONPathError, RecursionError, OverflowError, ValueError) as error:
        if re.search(r"\b(match|search)\(", text):
            cause = "match() and search() are not offered. Use the extract function"
        elif any(quote in text for quote in SMART_QUOTES):
            cause = "it has curly quotes. Type straight ones"
        else:
            cause = error.args[0] if isinstance(error, JSONPathError) else "it is too complex"
        raise ValueError(f"'{text}' is not a valid JSONPath: {cause}.") from None
    keys = _fixed_start(query)
    if len(keys) == len(query.segments):
        find = look_up(keys)
        if len(keys) > 1:
            return Path((keys,), find)
        return Path((keys,), lambda value, budget: _snapshot(find(value, budget), keys))
    reads = (keys, *_meter(query))
    return Path(reads, _search(query, text, keys))


def _standard_form(text: str) -> str:
    if not re.match(r"\$(?![\w$])", text):
        text = f"${text}" if text.startswith(("[", ".")) else f"$.{text}"
    depth = 0

    def bracket(token: re.Match[str]) -> str:
        nonlocal depth
        depth += (token[0] == "[") - (token[0] == "]")
        dots, name = token.groups()
        if name is None or (depth and name[0].isdigit()):  # in a filter, that is a fraction
            return token[0]
        index = f",{name}" if re.fullmatch(r"0|[1-9][0-9]{0,8}", name) else ""  # items.0.name
        return f"{'..' if dots == '..' else ''}['{name}'{index}]"

    return _REWRITABLE.sub(bracket, text)


def _fixed_start(query: JSONPathQuery) -> Keys:
    keys: list[str | int] = []
    for segment in query.segments:
        if isinstance(segment, JSONPathRecursiveDescentSegment):
            break
        match segment.selectors:
            case [NameSelector(name=name)]:
                keys.append(name)
            case [IndexSelector(index=index)]:
                keys.append(index)
            case [NameSelector(name=name), IndexSelector(index=index)] if name == str(index):
                keys.append(_NameOrIndex(name))
            case _:
                break
    return tuple(keys)


class _NameOrIndex(str):
    """The 0 of `items.0`."""


def look_up(keys: Keys) -> Evaluate:
    def walk(root: Any, budget: Budget) -> Any:
        value, parent = root, None
        for key in keys:
            if isinstance(value, dict):
                if parent == "headers" and isinstance(key, str) and key not in value:
                    key = next((name for name in value if name.lower() == key.lower()), key)
                if (value := value.get(key, MISSING)) is MISSING:
                    break
            elif isinstance(value, list) and type(key) is not str:
                value = value[int(key)] if -len(value) <= int(key) < len(value) else MISSING
            else:
                value = MISSING
                break
            parent = key
        if value is MISSING:
            _refuse_unread(root, keys)
        return value

    def walk_names(value: Any, budget: Budget) -> Any:
        found = value
        try:
            for key in keys:
                found = found[key]
        except KeyError, TypeError:
            return walk(value, budget)
        return found

    # An index would pick a character out of text, so only names can skip the type checks.
    return walk_names if all(type(key) is str for key in keys) else walk


def _refuse_unread(root: Any, keys: tuple[str | int | None, ...]) -> None:
    """A whole body that was not read as data does not merely lack an optional field."""
    depths: tuple[int, ...]
    match keys:
        case ("trigger", *_):
            depths = (1,)
        case ("steps", _, "body" | "output", *_):
            depths = (2, 3)
        case ("steps", *_):
            depths = (2,)
        case _:
            return
    value = root
    for depth, (key, field) in enumerate(pairwise(keys), 1):
        value = value.get(key) if isinstance(value, dict) else None
        if depth not in depths:
            continue
        if isinstance(value, str) and value.strip():
            kind = f"text, {show(value)}"
        elif is_file(value) and field is not None and field not in value:
            kind = "a file"
        else:
            continue
        lack = "nothing to search in" if field is None else f"no field {show(field)}"
        raise MappingError(f"{'.'.join(map(str, keys[:depth]))} is {kind}, so it has {lack}.")


def _snapshot(value: Any, location: Keys) -> Any:
    """A context's roots change as its run goes on, and `steps` could come to contain itself."""
    if len(location) > 1 or not isinstance(value, dict):
        return value
    if location:
        return value.copy()
    return {key: _snapshot(member, (key,)) for key, member in value.items()}


def _search(query: JSONPathQuery, text: str, start: Keys) -> Evaluate:
    def search(value: Any, budget: Budget) -> list[Any]:
        token = _spending.set((budget, Timeslice()))
        try:
            found = [_snapshot(node.value, node.location) for node in query.finditer(value)]
        except JSONPathError, RecursionError, TypeError:
            raise MappingError(f"The path '{text}' cannot be applied to this data.") from None
        finally:
            _spending.reset(token)
        if not found:
            _refuse_unread(value, (*start, None))
        for match in found:  # matches can overlap, so they can add up to more than the data
            budget.spend_on_output(match)
        return found

    return search


def _meter(query: JSONPathQuery) -> list[Keys]:
    """Make each selector pay for what it visits. Returns what the `$` paths in filters read."""
    reads: list[Keys] = []
    for segment in query.segments:
        descends = isinstance(segment, JSONPathRecursiveDescentSegment)
        metered: list[Any] = []
        for selector in segment.selectors:
            terms = list(_terms(selector.expression)) if type(selector) is FilterSelector else []
            for term in terms:
                if isinstance(term, RootFilterQuery):
                    reads.append(_fixed_start(term.query))
                if isinstance(term, RelativeFilterQuery):
                    term.__class__ = _RelativeQuery
                if isinstance(term, FilterQuery):
                    reads += _meter(term.query)
            scans = descends or not isinstance(selector, NameSelector | IndexSelector)
            metered.append(_MeteredSelector(selector, scans * max(1, len(terms) // 2)))
        segment.selectors = tuple(metered)
    return reads


def _terms(expression: Expression) -> Iterator[Expression]:
    yield expression
    parts = [getattr(expression, side, None) for side in ("expression", "left", "right")]
    for part in (*parts, *getattr(expression, "args", ())):
        if part is not None:
            yield from _terms(part)


class _RelativeQuery(RelativeFilterQuery):
    """`@` as RFC 9535 has it. The library's loses `$` within it, and takes 0 for absent."""

    __slots__ = ()

    def evaluate(self, context: FilterContext) -> object:
        _spending.get()[1].make_way()
        nodes: Iterable[JSONPathNode] = [
            JSONPathNode(value=context.current, location=(), parent=None, root=context.root)
        ]
        for segment in self.query.segments:
            nodes = segment.resolve(nodes)
        return JSONPathNodeList(nodes)


@dataclass(frozen=True, slots=True)
class _MeteredSelector:
    selector: Any
    cost_per_child: int

    def resolve(self, node: JSONPathNode) -> Iterable[JSONPathNode]:
        budget, timeslice = _spending.get()
        timeslice.make_way()
        value = node.value
        children = len(value) if isinstance(value, dict | list) else 0
        budget.work += 1 + children * self.cost_per_child
        # The clock catches comparisons of large values, which visit nothing that we can count.
        if budget.work > MAPPING_WORK or timeslice.spent > _CPU_SECONDS:
            raise MappingError(
                f"A path does more work than {MAPPING_WORK.describe('visits')} allows. Narrow it."
            )
        nodes: Iterable[JSONPathNode] = self.selector.resolve(node)
        return nodes
