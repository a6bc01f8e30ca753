"""The apps, as the layers above see them, and the checks that a Zap's use of one must pass."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

from apps.integrations import library
from apps.integrations.confined import check_script
from apps.integrations.inputs import check_inputs
from apps.integrations.library import app_keys, unknown_app
from apps.integrations.manifest import Action, App
from apps.integrations.partners.listings import listing_of, visible_keys
from apps.integrations.partners.published import Kind, Use
from apps.integrations.runtime.compiled import body_escape
from zapcore.definition.catalogue import ActionTerms
from zapcore.errors import Invalid, NotFound, Problem
from zapcore.formats.origins import is_absolute
from zapcore.formats.timetable import read_timetable
from zapcore.formats.values import as_text
from zapcore.mappings import compile_input
from zapcore.problems import no_such, problems_under


def get_app(key: str) -> App:
    """For a key that is stored already. One that a user has just given goes to `visible_app`."""
    try:
        return library.get_app(key)
    except NotFound:
        return listing_of(key).app


def app_or_blank(key: str) -> App:
    """For showing what is stored, which may be of an app that the operator has since left out."""
    try:
        return get_app(key)
    except NotFound:
        return App(key=key, name=key)


def visible_app(*, account_id: int, key: str) -> App:
    if key not in app_keys() and not listing_of(key).is_visible_to(account_id):
        raise unknown_app(key)
    return get_app(key)


def visible_apps(*, account_id: int, after: str = "", count: int = 1000) -> list[App]:
    """In the order of their keys."""
    keys = {key for key in app_keys() if key > after}
    keys.update(visible_keys(account_id=account_id, after=after, count=count))
    return [get_app(key) for key in sorted(keys)[:count]]


def secret_fields(app: str, event: str) -> list[str]:
    """The trigger's inputs that are stored encrypted, outside the Zap's versions."""
    return [name for name, field in get_app(app).triggers[event].inputs.items() if field.secret]


class Registry:
    """The built-in apps and, given an account, the partners' apps that it may use."""

    def __init__(self, account_id: int | None = None, *, saved: bool = False) -> None:
        """A `saved` Zap is read even if its app is suspended, and its code is not checked again."""
        self._account_id = account_id
        self._saved = saved
        self.partner_uses: list[Use] = []  # in all that has been checked

    def check_trigger(
        self, app: str, event: str, input: dict[str, Any], has_connection: bool
    ) -> dict[str, Any]:
        manifest = self._app(app, "trigger", event, input)
        trigger = _member(manifest.triggers, event, "event", "trigger")
        problems = _connection_problems(manifest, has_connection, input)
        if not trigger.engine:
            problems += _mapping_problems(input)
        with _input_problems(problems):
            input = check_inputs(trigger.inputs, input)
            if app == "schedule":
                read_timetable(input)
        return {name: value for name, value in input.items() if not trigger.inputs[name].secret}

    def compile_action(
        self, app: str, action: str, input: dict[str, Any], has_connection: bool
    ) -> ActionTerms:
        manifest = self._app(app, "action", action, input)
        spec = _member(manifest.actions, action, "action", "action")
        problems = [] if spec.script else _connection_problems(manifest, has_connection, input)
        input = _holders(spec, input) | input
        if len(given := [name for name in spec.exclusive if name in input]) > 1:
            problems.append(Problem("input", f"Give only one of {' and '.join(given)}."))
        literal = [name for name, field in spec.inputs.items() if field.literal]
        required = [name for name, field in spec.inputs.items() if field.required or field.narrows]
        if spec.request == "input":  # a missing mapping must not empty a POST or make it a GET
            input = {"method": "POST", **input} if given else input
            required += {"method", *given} & input.keys()
        mapped = frozenset(
            name for name, value in input.items() if name not in literal and _is_mapped(value)
        )
        if self._saved:  # it opens without these, and the step fails when it runs
            mapped |= {name for name, field in spec.inputs.items() if field.explicit}
        try:
            checked = check_inputs(spec.inputs, input, unknown_yet=mapped)
            is_timed = app == "digest" and (checked.get("cron") or checked.get("every"))
            if is_timed and mapped.isdisjoint(("cron", "every", "timezone")):
                read_timetable(checked)
        except Invalid as error:
            problems += problems_under("input", error)
        with _input_problems(problems):
            switches = {name: it.escape_if for name, it in spec.inputs.items() if it.escape_if}
            template = compile_input(
                input,
                _escapes(spec, input),
                required,
                literal,
                switches,
                never_blank=[name for name, field in spec.inputs.items() if field.never_blank],
                is_update=bool(spec.update),
            )
        if spec.script and self._account_id is not None and not self._saved:
            check_script(action, as_text(input["code"]), account_id=self._account_id)
        return ActionTerms(template, spec.billed, spec.uncertain)

    def _app(self, key: str, kind: Kind, name: str, input: dict[str, Any]) -> App:
        if key in app_keys():
            return get_app(key)
        if self._account_id is not None:
            with suppress(NotFound):
                if not self._saved:
                    visible_app(account_id=self._account_id, key=key)
                app = get_app(key)
                self.partner_uses.append(Use(key, kind, name, frozenset(input)))
                return app
        raise Invalid(Problem("app", no_such("app", key, app_keys())))


catalogue = Registry()


def _member[T](members: Mapping[str, T], key: str, field: str, kind: str) -> T:
    if key not in members:
        raise Invalid(Problem(field, no_such(kind, key, members)))
    return members[key]


@contextmanager
def _input_problems(problems: list[Problem]) -> Iterator[None]:
    """Raises these problems together with any that the block finds in the input."""
    try:
        yield
    except Invalid as error:
        problems += problems_under("input", error)
    if problems:
        raise Invalid(*problems)


def _connection_problems(app: App, has_connection: bool, input: dict[str, Any]) -> list[Problem]:
    if app.connection is None:
        return [Problem("connection", f"{app.name} takes no connection.")] if has_connection else []
    if has_connection:
        return []
    if app.connection.required:
        return [Problem("connection", f"{app.name} needs a connection.")]
    url = None if app.base_url and "{{" not in app.base_url else input.get("url")
    if isinstance(url, str) and url and not (is_absolute(url.strip()) or url.strip()[:2] == "{{"):
        message = "This must start with https:// or http://, unless there is a connection."
        return [Problem("input.url", message)]
    return []


def _mapping_problems(input: dict[str, Any]) -> list[Problem]:
    message = "A trigger has no data to map yet. Its input can read only vars, as in {{vars.shop}}."
    return [Problem(f"input.{name}", message) for name, value in input.items() if _is_mapped(value)]


def _holders(action: Action, input: dict[str, Any]) -> dict[str, str]:
    """`{{trigger}}`, for a field that is the holder of an input `n` which is `{{trigger.n}}`."""
    return {
        name: "{{" + found[1] + "}}"
        for name, field in action.inputs.items()
        if (held := field.holder_of) and isinstance(mapping := input.get(held), str)
        if (found := re.fullmatch(r"\s*\{\{([^{}|*?]+[^.])\." + held + r"\s*\}\}\s*", mapping))
    }


def _is_mapped(value: Any) -> bool:
    if isinstance(value, dict):
        return any(map(_is_mapped, [*value, *value.values()]))
    if isinstance(value, list):
        return any(map(_is_mapped, value))
    return isinstance(value, str) and "{{" in value


def _escapes(action: Action, input: dict[str, Any]) -> dict[str, str | None]:
    return {
        name: body_escape(input) if field.escape == "content_type" else field.escape
        for name, field in action.inputs.items()
    }
