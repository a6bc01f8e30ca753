"""Grants that a provider revokes only as a whole, for every connection that holds one."""

from apps.connections.models import Connection, Status
from apps.integrations.access import oauth_of
from apps.integrations.library import app_keys
from apps.integrations.registry import get_app


def grant_is_shared(connection: Connection) -> bool:
    """Whether revoking it could end the access of anything but this connection."""
    fields = connection.fields
    oauth = oauth_of(get_app(connection.app), fields)
    if oauth is None or (name := oauth.grant_of) is None:
        return False
    # A user's own client may serve other programs, and so may a token that was pasted in.
    if "client_id" in fields or not fields.keys() >= {name, *oauth.keep}:
        return True
    apps = [connection.app, *_apps_with(name)]
    others = Connection.objects.filter(disconnecting_since=None, app__in=apps)
    unknown = others.filter(account_id=connection.account_id).exclude(fields__has_key=name)
    same = others.filter(**{f"fields__{name}__iexact": fields[name]})
    return (same | unknown.exclude(status=Status.PENDING)).exists()


def _apps_with(grant_of: str) -> list[str]:
    specs = {key: spec for key in app_keys() if (spec := get_app(key).connection)}
    return [
        key
        for key, spec in specs.items()
        if any(auth.oauth2 and auth.oauth2.grant_of == grant_of for auth in spec.auth.values())
    ]
