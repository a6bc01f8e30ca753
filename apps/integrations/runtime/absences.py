"""Of the mappings in a manifest that led nowhere, refuses those that are no optional data."""

from typing import Any

from apps.integrations.manifest import App
from apps.integrations.scopes import connection_fault, secret_fault
from zapcore.formats.values import show
from zapcore.mappings import MappingError, Template

# These come and go within an operation.
_PASSING = ("page", "cursor", "last", "reply", "replies", "idempotency_key", None)


def render_whole(template: Template, context: dict[str, Any], app: App | None = None) -> Any:
    """Validation finds most of these faults, but an app that is pushed already is not checked."""
    missing: list[str] = []
    value = template.render(context, missing)
    for used in template.references if missing else ():
        if used.mapping in missing and (fault := _fault(used.keys, context, app)):
            raise MappingError(f"In the app's {used.mapping}: {fault}")
    return value


def _fault(keys: tuple[Any, ...], context: dict[str, Any], app: App | None) -> str | None:
    match keys:
        case ("reply", "body", _, *_):
            return _text_fault(context.get("reply"))
        case ("replies", name, "body", _, *_):
            return _text_fault(context.get("replies", {}).get(name))
        case ("connection", name, *_) if app and name not in context["connection"]:
            return connection_fault(app, str(name)) or _sealed_fault(
                app, name, context["connection"]
            )
        case (root, *_) if root not in context and root not in _PASSING:
            return f"There is no {root!r} to read here."
    return None


def _text_fault(reply: dict[str, Any] | None) -> str | None:
    body = reply["body"] if reply else None
    is_text = isinstance(body, str) and body.strip()
    return f"The reply is text, {show(body)}, so it has no fields." if is_text else None


def _sealed_fault(app: App, name: str, connection: dict[str, Any]) -> str | None:
    """A field may be secret in this connection alone, as a key that is the Basic user name is."""
    auth = app.connection.auth.get(connection.get("auth", "")) if app.connection else None
    field = auth.fields.get(name) if auth else None
    return secret_fault(name) if field and (field.secret or field.required) else None
