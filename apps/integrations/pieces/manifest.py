"""A piece's manifest. Its actions, inputs and connection fields keep the piece's names."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

from msgspec.structs import replace

from apps.integrations.manifest import (
    Action,
    Auth,
    Choices,
    ConnectionSpec,
    Delivery,
    Field,
    Hook,
    OAuth2,
    Poll,
    Request,
    Route,
    Trigger,
)
from apps.integrations.manifest.fields import FieldType
from apps.integrations.partners.published import Published
from apps.integrations.pieces.package import Operation, Piece, Property, SignIn
from zapcore.formats.credentials import names_credential

# The manifest says that there is such a call, and the piece makes it.
_BY_THE_PIECE = Request(url="")
_TYPES: dict[str, FieldType] = {  # any other is `any`
    **dict.fromkeys(("SHORT_TEXT", "LONG_TEXT", "RICH_TEXT", "SECRET_TEXT", "COLOR"), "text"),
    **dict.fromkeys(("ARRAY", "MULTI_SELECT_DROPDOWN", "STATIC_MULTI_SELECT_DROPDOWN"), "list"),
    **dict.fromkeys(("OBJECT", "DYNAMIC", "DATE_RANGE"), "object"),
    "NUMBER": "number",
    "CHECKBOX": "boolean",
    "DATE_TIME": "datetime",
    "FILE": "file",
}
_KIND_LABELS = {
    "SECRET_TEXT": "API key",
    "BASIC_AUTH": "User name and password",
    "CUSTOM_AUTH": "Credentials",
    "OAUTH2": "OAuth",
}
_SLOT = re.compile(r"\{(\w+)\}", re.ASCII)
_KEY = re.compile(r"(key|passcode|salt|credentials?)$", re.I)
_NAMING_KEY = re.compile(r"(project|space|board|team|tenant|region|public|publishable).?key$", re.I)


def app_of(key: str, piece: Piece) -> Published:
    about = piece.metadata
    actions = _kept(piece, "actions", about.actions)
    triggers = _kept(piece, "triggers", about.triggers)
    kinds = _kept(piece, "auth", sign_ins_of(piece))
    operations = [
        *(("action", name, each) for name, each in actions.items()),
        *(("trigger", name, each) for name, each in triggers.items()),
    ]
    connection = ConnectionSpec(
        auth={kind: _auth(each, piece.token_values) for kind, each in kinds.items()},
        required=all(each.needs_auth for *_, each in operations),
        test="validate",
    )
    authors = f" by {', '.join(about.authors)}" if about.authors else ""
    credit = f"From the piece {piece.package} {piece.release}{authors}."
    return Published(
        key=key,
        name=about.label or key,
        description=f"{about.help.rstrip('. ')}. {credit}" if about.help else credit,
        setup="\n\n".join(filter(None, map(_setup, kinds.values()))),
        hosts=piece.hosts,
        connection=connection if kinds else None,
        choices=dict(pair for each in operations for pair in _lists(*each)),
        actions={name: _action(name, each) for name, each in actions.items()},
        triggers={name: _trigger(piece, name, each) for name, each in triggers.items()},
        piece=piece,
    )


def sign_ins_of(piece: Piece) -> dict[str, SignIn]:
    """By the name of their kind, in the piece's order."""
    found: dict[str, SignIn] = {}
    for number, each in enumerate(piece.metadata.auths, 1):
        kind = each.type.lower()
        found[f"{kind}_{number}" if kind in found else kind] = each
    return found


def sign_in_fault(sign_in: SignIn) -> str:
    if sign_in.type not in _KIND_LABELS:
        return "It needs Activepieces' own server."
    if taken := sign_in.properties.keys() & {"auth", "app_version"}:
        return f"It has a field called {min(taken)}, which is a name that zapcore uses."
    if oauth := sign_in.oauth:
        plain = {name for name, field in _sign_in_fields(sign_in).items() if not field.secret}
        texts = [oauth.authorize_url, oauth.token_url, *oauth.scopes, *oauth.parameters.values()]
        for text in texts:
            if "{" in _SLOT.sub(lambda slot: "" if slot[1] in plain else "{", text):
                return "Its OAuth settings hold a secret, or a field that it does not have."
        if not all(url.startswith(("https://", "http://", "{")) for url in filter(None, texts[:2])):
            return "Its OAuth addresses are not URLs."
    return ""


def fields_of(properties: Mapping[str, Property], at: str = "") -> dict[str, Field]:
    """`at` names the operation. Without it, no choices or fields are loaded."""
    return {
        name: _field(each, at and f"{at}.{name}".replace("/", "_"))
        for name, each in properties.items()
        if each.type != "MARKDOWN"
    }


def kept_name(path: str) -> str:
    return "token_" + path.replace(".", "_")


def _kept[T](piece: Piece, group: str, members: Mapping[str, T]) -> dict[str, T]:
    return {name: it for name, it in members.items() if f"{group}.{name}" not in piece.left_out}


def _is_listed(described: Property) -> bool:
    """Whether its options can be a plain list of choices."""
    values = [option.value for option in described.options]
    return bool(values) and not any(isinstance(value, dict | list) for value in values)


def _field(described: Property, source: str) -> Field:
    kind, default = described.type, described.default
    if kind == "CHECKBOX" and described.required and default is None:
        default = False
    is_listed = kind.startswith("STATIC_") and _is_listed(described)
    options = [each for each in described.options if is_listed and each.value not in (None, "")]
    return Field(
        type=_TYPES.get(kind, "any"),
        item_type="object" if kind == "ARRAY" and described.properties else "any",
        item_fields=fields_of(described.properties),
        label=described.label,
        help=described.help.strip(),
        required=described.required and kind != "DYNAMIC",
        default=None if default == "" or kind == "FILE" else default,
        choices=[each.value for each in options] or None,
        choice_labels=[each.label for each in options],
        choices_from=(source or None) if kind.endswith("DROPDOWN") and not is_listed else None,
        fields_from=(source or None) if kind == "DYNAMIC" else None,
    )


def _lists(kind: str, key: str, operation: Operation) -> Iterator[tuple[str, Choices]]:
    properties = operation.properties
    fields = fields_of(properties, f"{kind}.{key}")
    for name, field in fields.items():
        if source := field.choices_from or field.fields_from:
            reads = [each for each in properties[name].refreshers if each in fields]
            yield (
                source,
                Choices(
                    code=json.dumps([kind, key, name]),
                    needs=[n for n in reads if fields[n].required and fields[n].default is None],
                    reads=reads,
                    value="{{item.value}}",
                    label="{{item.label}}",
                ),
            )


def _with_notes(text: str, properties: Mapping[str, Property]) -> str:
    notes = [each.help.strip() for each in properties.values() if each.type == "MARKDOWN"]
    return "\n\n".join(filter(None, [text.strip(), *notes])).replace(
        "{{webhookUrl}}", "(this Zap's URL)"
    )


def _setup(sign_in: SignIn) -> str:
    return _with_notes(sign_in.help, sign_in.properties)


def _action(name: str, operation: Operation) -> Action:
    return Action(
        name=operation.label or name,
        description=_with_notes(operation.help, operation.properties),
        inputs=fields_of(operation.properties, f"action.{name}"),
        code=name,
        update=False,
        idempotent=operation.only_reads or None,
        read_only=operation.only_reads,
        sample={},
    )


def _trigger(piece: Piece, name: str, operation: Operation) -> Trigger:
    trigger = Trigger(
        name=operation.label or name,
        description=_with_notes(operation.help, operation.properties),
        inputs=fields_of(operation.properties, f"trigger.{name}"),
        sample={} if operation.sample is None else operation.sample,
    )
    if operation.type == "POLLING":
        return replace(trigger, poll=Poll(code=name, order="oldest_first"))
    if operation.type == "APP_WEBHOOK":
        delivery = Delivery(secret="{{app.signing_secret}}", route=Route(event="", connection=""))
        return replace(trigger, hook=Hook(delivery=delivery))
    subscribe = None if name in piece.set_up_by_hand else _BY_THE_PIECE
    hook = Hook(subscribe=subscribe, renew=_BY_THE_PIECE, unsubscribe=_BY_THE_PIECE)
    return replace(trigger, hook=hook)


def _sign_in_fields(sign_in: SignIn) -> dict[str, Field]:
    if sign_in.type == "SECRET_TEXT":
        return {"secret_text": Field(label=sign_in.label, required=True, secret=True)}
    fields = fields_of(sign_in.properties)
    is_basic = sign_in.type == "BASIC_AUTH"
    for name, field in fields.items():
        # Many pieces ask for a key in a plain text field.
        names = (name, field.label.replace(" ", ""))
        is_secret = sign_in.properties[name].type == "SECRET_TEXT" or (
            (is_basic or field.type == "text") and any(map(_names_secret, names))
        )
        if is_secret or is_basic:
            required = name == "username" if is_basic else field.required
            fields[name] = replace(field, type="text", secret=is_secret, required=required)
    return fields


def _names_secret(name: str) -> bool:
    """In a sign-in, any key is one, unless it is known to be only a name."""
    is_key = _KEY.search(name) and not _NAMING_KEY.search(name)
    return bool(is_key) or names_credential(name, in_transit=False)


def _auth(sign_in: SignIn, token_values: list[str]) -> Auth:
    label = sign_in.label if sign_in.label not in ("", "Connection") else _KIND_LABELS[sign_in.type]
    terms: dict[str, Any] = {}
    if sign_in.type == "BASIC_AUTH":
        terms["basic"] = ("{{connection.username}}", "{{connection.password}}")
    elif oauth := sign_in.oauth:
        parameters = {"access_type": "offline", **oauth.parameters}
        terms["oauth2"] = OAuth2(
            token_url=_mapped(oauth.token_url),
            authorize_url=_mapped(oauth.authorize_url),
            scopes=[_mapped(scope) for scope in oauth.scopes],
            pkce=oauth.pkce,
            client_auth="basic" if oauth.in_header else "body",
            authorize_params={name: _mapped(text) for name, text in parameters.items()},
            keep={kept_name(path): path for path in token_values},
        )
    return Auth(label=label, fields=_sign_in_fields(sign_in), **terms)


def _mapped(text: str) -> str:
    return _SLOT.sub(r"{{connection.\1}}", text)
