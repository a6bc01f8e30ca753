"""The inside of `{{ }}`: a path, JSON value or call, then any number of `| function(...)`."""

import json
import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from zapcore.errors import Refusal
from zapcore.formats.jsonio import loads
from zapcore.formats.values import MISSING
from zapcore.formatter import FUNCTIONS, Function
from zapcore.formatter.dates import READ_DAYS
from zapcore.formatter.registry import midnight_of
from zapcore.formatter.tables import described
from zapcore.mappings.budget import Evaluate, MappingBudget, MappingError
from zapcore.mappings.paths import NAME, QUOTED, SMART_QUOTES, Keys, look_up, parse_path
from zapcore.mappings.variables import NeededVar, is_var, requiring
from zapcore.net.redaction_mark import CANNOT_PASS, MARK, TAG, holds_mark
from zapcore.problems import suggest

# In place of an escape: the input can use a day as a day, or a query's columns with its rows.
READERS = ("time", "table")

_MOST_TERMS = 100
_ANY_CASE_MARK = re.compile(re.escape(MARK), re.IGNORECASE)
_PLAIN = re.compile(r"\{\{[\w .|-]{1,100}\}\}")
_SPACE = re.compile(r"\s+")
_WORD = re.compile(r"[A-Za-z_]\w*+")
_CALL = re.compile(r"[A-Za-z_]\w*+(?=\s*\()|now(?=\s*[|,)}])")
_KEYWORD = re.compile(r"([a-z_]++)\s*+(?:=|:(?=[\s\"']))")
_TEXT = re.compile(QUOTED, re.DOTALL)
_SCALAR = re.compile(r"(?:true|false|null|-?[0-9]++(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?)(?![\w.\[-])")
_DOTTED = re.compile(rf"(?>(?:{NAME}|\.|(?<=\.)\*)*)")
_BRACKET_TOKEN = re.compile(rf"{QUOTED}|[\[\]{{}}\"']", re.DOTALL)
_OPEN_CALL = re.compile(r"\s*\(")
_FILTERED_ROWS = re.compile(r"[^\[]+\.rows\[\?[^\[\]]*\]")
_KEEP_COLUMNS = ("reverse", "slice", "sort", "unique")
_HOW_TO_QUOTE = 'To write two braces as text, use {{"{{"}}.'


@dataclass(frozen=True, slots=True)
class Mapping:
    source: str  # as written, with its braces
    evaluate: Evaluate
    reads: tuple[Keys, ...]
    reads_clock: bool
    escaped_for: tuple[str, ...]


def split_text(text: str, reader: str | None = None) -> tuple[list[str], list[Mapping]]:
    """The mappings, and the literal text around them: one piece more. Raises ValueError.

    `reader` is one of READERS.
    """
    literals, mappings = [], []
    position = 0
    while (start := text.find("{{", position)) >= 0:
        while text.startswith("{", start + 2):  # JSON text can open an object just before
            start += 1
        literals.append(text[position:start])
        if plain := _PLAIN.match(text, start):
            mappings.append(_plain_mapping(plain[0], reader))
        else:
            mappings.append(_Parser(text, start).read_mapping(reader))
        position = start + len(mappings[-1].source)
    return [*literals, text[position:]], mappings


@lru_cache(maxsize=20_000)
def _plain_mapping(source: str, reader: str | None) -> Mapping:
    """Many Zaps have the same ones, and most runs must first compile their Zap."""
    return _Parser(source, 0).read_mapping(reader)


@dataclass(frozen=True, slots=True, eq=False)
class _Constant:
    value: Any

    def __call__(self, context: Any, budget: MappingBudget) -> Any:
        return self.value


class _Parser:
    def __init__(self, text: str, start: int) -> None:
        self.text = text
        self.start = start
        self.position = start + 2
        self.reads: list[Keys] = []
        self.functions: list[Function] = []
        self.terms = 0
        # A day is given as its midnight in UTC, which is the day before in a zone to the west.
        # So a term that can give one has a second form, for readers that know days from times.
        self.day_forms: dict[Evaluate, Evaluate] = {}
        self.queries: dict[Evaluate, Evaluate] = {}  # from rows to the step that may describe them

    def keeping_day(self, term: Evaluate) -> Evaluate:
        return self.day_forms.get(term, term)

    def with_columns(self, term: Evaluate) -> Evaluate:
        if (read_step := self.queries.get(term)) is None:
            return term
        return lambda context, budget: described(term(context, budget), read_step(context, budget))

    def read_mapping(self, reader: str | None) -> Mapping:
        try:
            evaluate = self.read_pipeline()
            if reader == "time":
                evaluate = self.keeping_day(evaluate)
            elif reader == "table":
                evaluate = self.with_columns(evaluate)
            if not self.take("}}"):
                raise self.unexpected("'|' or '}}'")
        except ValueError as error:
            end = self.text.find("}}", self.position)
            written = self.text[self.start : end + 2 if end >= 0 else None]
            raise ValueError(f"In {written[:120]}: {error}") from None
        source = self.text[self.start : self.position]
        if needed := [keys for keys in self.reads if isinstance(keys, NeededVar)]:
            evaluate = requiring(needed, evaluate)
        return Mapping(
            source=source,
            evaluate=_naming_faults(evaluate, source) if self.functions else evaluate,
            reads=tuple(self.reads),
            reads_clock=any(function.reads_clock for function in self.functions),
            escaped_for=self.functions[-1].escaped_for if self.functions else (),
        )

    def read_pipeline(self) -> Evaluate:
        first_read = len(self.reads)
        evaluate = self.read_operand()
        while self.take("|"):
            if not (name := self.match(_WORD)):
                raise self.unexpected("a function's name")
            if name[0] == "default":
                self.make_optional(first_read)
            evaluate = self.read_call(name[0], [evaluate])
        return evaluate

    def make_optional(self, first_read: int) -> None:
        self.reads[first_read:] = map(tuple, self.reads[first_read:])

    def read_operand(self) -> Evaluate:
        self.count_term()
        if name := self.match(_CALL):
            return self.read_call(name[0], [])
        if quoted := self.match(_TEXT):
            return _Constant(_unquote(quoted[0]))
        if scalar := self.match(_SCALAR):
            return _Constant(_json_value(scalar[0]))
        start = self.position
        if self.text.startswith(("[", "{"), start):
            self.skip_brackets()
            return _Constant(_json_value(self.text[start : self.position]))
        while (dotted := _DOTTED.match(self.text, self.position)) is not None:
            self.position = dotted.end()
            if not self.text.startswith("[", self.position):
                break
            self.skip_brackets()
        if self.position == start or self.text.startswith(tuple(SMART_QUOTES), self.position):
            raise self.unexpected("a path or a value")
        path = parse_path(written := self.text[start : self.position])
        self.reads += (NeededVar(keys) if is_var(keys) else keys for keys in path.reads)
        keys = path.reads[0]
        if path.is_singular and keys[-1:] == ("output",):
            self.day_forms[path.evaluate] = _day_of_step(path.evaluate, look_up(keys[:-1]))
        elif keys[-1:] == ("rows",) and (path.is_singular or _FILTERED_ROWS.fullmatch(written)):
            self.queries[path.evaluate] = look_up(keys[:-1])
        return path.evaluate

    def read_call(self, name: str, arguments: list[Evaluate]) -> Evaluate:
        self.count_term()
        if (function := FUNCTIONS.get(name)) is None:
            raise ValueError(f"There is no function '{name}'.{suggest(name, FUNCTIONS)}")
        keywords: list[str] = []
        if self.match(_OPEN_CALL):
            while not self.take(")"):
                if keyword := self.match(_KEYWORD):
                    keywords.append(keyword[1])
                elif keywords:
                    raise ValueError("Named arguments must come last.")
                first_read = len(self.reads)
                arguments.append(self.read_pipeline())
                if name == "default" and (
                    keyword[1] == "value" if keyword else len(arguments) == 1
                ):
                    self.make_optional(first_read)
                if not self.take(",") and not self.text.startswith(")", self.position):
                    raise self.unexpected("',' or ')'")
        names = function.name_arguments(len(arguments) - len(keywords), keywords)
        self.functions.append(function)
        given = dict(zip(names, arguments, strict=True))
        if name in READ_DAYS:
            given["value"] = self.keeping_day(given["value"])
        elif name == "to_csv":
            given["value"] = self.with_columns(given["value"])
        call = _call(function, given, keeps_day=False)
        if name in _KEEP_COLUMNS and (step := self.queries.get(given["value"])):
            self.queries[call] = step
        if function.group == "choices":
            given = {key: self.keeping_day(argument) for key, argument in given.items()}
        if function.group in ("choices", "dates"):
            self.day_forms[call] = _call(function, given, keeps_day=True)
        return call

    def skip_brackets(self) -> None:
        depth = 0
        for token in _BRACKET_TOKEN.finditer(self.text, self.position):
            if token[0] in ('"', "'"):
                raise ValueError("A quote is never closed.")
            depth += (token[0] in ("[", "{")) - (token[0] in ("]", "}"))
            if depth == 0:
                self.position = token.end()
                return
        raise ValueError("A bracket is never closed.")

    def count_term(self) -> None:
        self.terms += 1
        if self.terms > _MOST_TERMS:
            raise ValueError(f"A mapping can have at most {_MOST_TERMS} values and functions.")

    def match(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        self.take("")
        if found := pattern.match(self.text, self.position):
            self.position = found.end()
        return found

    def take(self, token: str) -> bool:
        if space := _SPACE.match(self.text, self.position):
            self.position = space.end()
        found = self.text.startswith(token, self.position)
        self.position += len(token) if found else 0
        return found

    def unexpected(self, expected: str) -> ValueError:
        found = self.text[self.position : self.position + 1]
        if found and found in SMART_QUOTES:
            return ValueError(f'{found} is a curly quote. Type a straight one: ".')
        if "}}" not in self.text[self.position :]:
            return ValueError(f"The mapping is never closed with }}}}. {_HOW_TO_QUOTE}")
        if found in "\"'":
            hint = "Check that the quotes are paired."
        elif found.isalnum() and self.reads:
            hint = "Put a name that has spaces in brackets: trigger['First Name']."
        elif found in "+-*/" and self.reads:
            hint = "For arithmetic, use functions: trigger.price | multiply(2)."
        else:
            hint = _HOW_TO_QUOTE
        return ValueError(f"Expected {expected}, but found '{found}'. {hint}")


def _unquote(quoted: str) -> str:
    """As JSON reads it, but an unknown escape such as a pattern's \\d stays as it was typed."""

    def unescape(escape: re.Match[str]) -> str:
        return "'" if escape[0] == "\\'" else str(_json_value(f'"{escape[0]}"'))

    return re.sub(r"""(?:\\u[0-9a-fA-F]{4})+|\\["'\\/nrt]""", unescape, quoted[1:-1])


def _json_value(text: str) -> Any:
    try:
        return loads(text.encode())
    except Refusal:
        curly = any(quote in text for quote in SMART_QUOTES)
        hint = "Type straight quotes, not curly ones" if curly else "Its text needs double quotes"
        raise ValueError(f"{json.dumps(text[:60])} is not a JSON value. {hint}.") from None


def _day_of_step(read_output: Evaluate, read_step: Evaluate) -> Evaluate:
    """A formatter step that gives a day has it as `date`, beside its `output`."""

    def read(context: Any, budget: MappingBudget) -> Any:
        output, step = read_output(context, budget), read_step(context, budget)
        day = step.get("date") if isinstance(step, dict) else None
        return day if isinstance(day, str) and output == midnight_of(day) else output

    return read


def _call(function: Function, arguments: dict[str, Evaluate], *, keeps_day: bool) -> Evaluate:
    constants = {
        name: argument.value
        for name, argument in arguments.items()
        if isinstance(argument, _Constant)
    }
    for name, value in constants.items():  # so that a wrong one is refused on save
        if value is not None:
            function.parameters[name].read(value)

    disguises = function.name in ("base64_encode", "hash", "slug")

    def call(context: Any, budget: MappingBudget) -> Any:
        values = {}
        for name, argument in arguments.items():
            values[name] = value = argument(context, budget)
            if function.takes_nothing:  # those only pass a value on
                continue
            if name == "value":
                budget.spend_on_operand(value)
            else:  # in full, as joining a list to itself makes it larger than the data
                budget.spend_on_output(value)
        result = function.call(values, keeps_day=keeps_day)
        if type(result) is str and (disguises or _shows_mark(function, values, result)):
            _refuse_lost_mark(values.get("value"), result)
        if result is not MISSING:
            budget.spend_on_operand(result)
        return result

    return call


def _shows_mark(function: Function, values: dict[str, Any], result: str) -> bool:
    """Whether the result would differ, had other text stood where a secret was."""
    value = values.get("value")
    if type(value) is not str or TAG not in value:
        return False
    return bool(
        function.call(values | {"value": _ANY_CASE_MARK.sub("~" * len(MARK), value)}) != result
    )


def _refuse_lost_mark(value: Any, result: str) -> None:
    """A step's input is checked for the mark of a secret, which this result no longer shows."""
    if holds_mark(value) and not holds_mark(result):
        raise ValueError(f"The value {CANNOT_PASS}")


def _naming_faults(evaluate: Evaluate, source: str) -> Evaluate:
    def evaluate_or_explain(context: Any, budget: MappingBudget) -> Any:
        try:
            return evaluate(context, budget)
        except ValueError as error:
            raise MappingError(f"In {source}: {error}") from None

    return evaluate_or_explain
