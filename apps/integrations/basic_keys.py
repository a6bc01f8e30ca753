"""Many APIs take their key as the Basic user name. Such a name is a secret, whatever its field."""

import re
from collections.abc import Mapping
from typing import Any

from apps.integrations.manifest import App, Auth
from apps.integrations.runtime.compiled import template, text_of
from zapcore.net.redaction import is_strong

# What such APIs ask for in the password's place.
_NO_PASSWORD = {"", "-", "x", "api", "api_token", "x-oauth-basic"}
_EMAIL = re.compile(r"[^@\s]+@[^@\s]+\.\w+(/\w+)?")
_LOGIN = re.compile(r"://[^\s/?#]+@")
_LONG_RUN = re.compile(r"[A-Za-z0-9]{12,}")
_WORDS = re.compile(r"(?:[A-Z]?[a-z]{2,}+)++[0-9]{0,4}")


def user_fields(app: App, auth: Auth) -> list[str]:
    """The fields that make up the user name. One that is also in the address is an account's id."""
    if auth.basic is None:
        return []
    address = {each.keys for each in template(auth.base_url or app.base_url).references}
    used = [each.keys for each in template(auth.basic[0]).references if each.keys not in address]
    return [str(keys[1]) for keys in used if keys[0:1] == ("connection",) and keys[1:]]


def key_fields(app: App, auth: Auth, values: Mapping[str, Any]) -> set[str]:
    """Those that are the credential, since the password protects nothing."""
    if auth.basic is None:
        return set()
    password = text_of(auth.basic[1], {"connection": values})
    given = {name: str(values[name]) for name in user_fields(app, auth) if values.get(name)}
    if password.lower() in _NO_PASSWORD:
        return {name for name, text in given.items() if not _EMAIL.fullmatch(text)}
    return set() if is_strong(password) else {name for name in given if _is_random(given[name])}


def sealed_fields(app: App, auth: Auth, values: Mapping[str, Any]) -> set[str]:
    """A random name beside a real password is not shown either, though replies may repeat it."""
    random = {name for name in user_fields(app, auth) if _is_random(str(values.get(name, "")))}
    logins = {name for name, value in values.items() if has_login(value)}
    return random | logins | key_fields(app, auth, values)


def has_login(value: Any) -> bool:
    """Whether it is a URL with `user:password@`, which a plain text field may be given."""
    return isinstance(value, str) and _LOGIN.search(value) is not None


def without_logins(text: str) -> str:
    return _LOGIN.sub("://", text)


def _is_random(text: str) -> bool:
    """Unlike `svc-integration-01`, it has a long run of letters and digits that is no word."""
    if len(text) < 16 or _EMAIL.fullmatch(text):
        return False
    return any(not _WORDS.fullmatch(run) or len(text) >= 32 for run in _LONG_RUN.findall(text))
