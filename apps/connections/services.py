"""Making, changing, testing and removing connections. apps.lifecycle adds what Zaps need."""

from typing import Any, NamedTuple
from uuid import UUID

from django.db import transaction
from django.utils import timezone

from apps.accounts import audit
from apps.accounts.actors import Actor
from apps.accounts.models import Role
from apps.accounts.plans import terms_of
from apps.connections import entry, storage, verification
from apps.connections.authorization import begin_authorization
from apps.connections.identity import require_same_identity
from apps.connections.lookup import (
    get_connection,
    get_disconnectable,
    get_own_connection,
    get_reconnectable,
)
from apps.connections.models import Connection, Status
from apps.connections.oauth.grants import grant_is_shared
from apps.connections.oauth.revoking import fit_to_revoke
from apps.connections.outbound.credentials import Credentials
from apps.connections.outbound.invoke import caller_with, open_caller
from apps.connections.vault.keyring import TOKENS, open_keyring, storable_values
from apps.integrations.access import access_for, oauth_of
from apps.integrations.manifest import App, OAuth2
from apps.integrations.registry import app_or_blank, get_app, visible_app
from apps.integrations.runtime.connections import check_connection, has_test, revoke
from zapcore.errors import Conflict, Forbidden, Invalid, NotFound, Problem, Refusal
from zapcore.ids import parse_id
from zapcore.limiter import parse_rate
from zapcore.outcomes import Interrupted
from zapcore.runtime.db import release_connection


class Connected(NamedTuple):
    connection: Connection
    authorize_url: str | None = None  # where a person must still give consent


class Revocation(NamedTuple):
    told: str  # what became of the access, for a person
    failed: bool = False


def create_connection(
    *,
    actor: Actor,
    app: str,
    name: str,
    fields: dict[str, Any],
    rate_limit: str = "",
    shared: bool = False,
) -> Connected:
    """It takes the place of the maker's own try under that name, if that never got consent."""
    actor.require(Role.EDITOR)
    manifest = _connectable(actor.account_id, app)
    whose = {"account_id": actor.account_id, "app": app, "created_by_id": actor.member_id}
    connection = Connection(**whose)
    if begun := Connection.objects.filter(**whose, name=name, status=Status.PENDING).first():
        connection.id = begun.id
    _apply_settings(actor, connection, name=name, rate_limit=rate_limit, shared=shared)
    values = entry.check_values(manifest, fields)
    candidate = storage.Candidate(*entry.split_values(manifest, values))
    if oauth := _consent_needed(manifest, values):
        connection.status = Status.PENDING
        with transaction.atomic():
            storage.insert(actor=actor, connection=connection, candidate=candidate)
            url = begin_authorization(
                actor=actor, connection=connection, oauth=oauth, values=values
            )
        return Connected(connection, url)
    connection.status = Status.ACTIVE
    candidate = verification.verify(connection, candidate)
    storage.insert(actor=actor, connection=connection, candidate=candidate)
    return Connected(connection)


def change_settings(*, actor: Actor, connection_id: UUID, **settings: Any) -> Connection:
    """Changes any of `name`, `rate_limit` and `shared`. The credentials are not touched."""
    connection = get_own_connection(actor=actor, connection_id=connection_id)
    _apply_settings(actor, connection, **settings)
    with storage.unique_name(connection.name), transaction.atomic():
        was = storage.lock(connection_id).name
        connection.save(update_fields=settings)
        details = settings | ({"was": was} if settings.get("name", was) != was else {})
        audit.record(actor=actor, action="connection.changed", subject=connection_id, **details)
    return connection


def check_settings(*, actor: Actor, connection_id: UUID, **settings: Any) -> None:
    """Raises what `change_settings` would, and changes nothing."""
    connection = get_own_connection(actor=actor, connection_id=connection_id)
    _apply_settings(actor, connection, **settings)


def change_credentials(
    *, actor: Actor, connection_id: UUID, fields: dict[str, Any], watched: bool
) -> Connected:
    """`watched` says that triggers hold hooks or seen items, which belong to the present server."""
    connection = get_reconnectable(actor=actor, connection_id=connection_id)
    app = visible_app(account_id=actor.account_id, key=connection.app)
    stored = entry.entered_values(app, connection)
    values = entry.merge_fields(app, stored, fields)
    if watched and access_for(app, stored).origin != access_for(app, values).origin:
        raise Conflict(
            "Zaps that are on watch this connection's server. Turn them off before you change "
            "its address, or else every item at the new one would fire."
        )
    if watched and _leaves_operators_client(app, connection, values):
        raise Conflict(
            f"Zaps that are on get {app.name}'s events through the operator's client. Turn them "
            "off before you sign in another way, or else they would fall silent."
        )
    if oauth := _consent_needed(app, values):
        url = begin_authorization(actor=actor, connection=connection, oauth=oauth, values=values)
        return Connected(connection, url)
    candidate = verification.verify(connection, storage.Candidate(*entry.split_values(app, values)))
    if watched:
        require_same_identity(connection, candidate.values)
    return Connected(
        storage.replace_credentials(actor=actor, connection=connection, candidate=candidate)
    )


def try_connection(*, actor: Actor, connection_id: UUID) -> None:
    """Makes the app's test call as a step would, and renews the label. Raises Interrupted."""
    connection = get_connection(actor=actor, connection_id=connection_id)
    actor.require(Role.EDITOR)
    release_connection()
    caller = open_caller(
        account_id=actor.account_id, app=connection.app, connection_id=connection_id
    )
    checked = check_connection(get_app(connection.app), caller)
    with transaction.atomic():
        row = storage.lock(connection_id)
        if row.fields == connection.fields:  # else the answer is about what it no longer is
            row.fields |= storable_values(checked.kept)
            row.label = verification.as_label(checked.label)
            row.save(update_fields=["fields", "label"])


def is_testable(connection: Connection) -> bool:
    return has_test(app_or_blank(connection.app), connection.fields)


def describe_connected(connection: Connection) -> str:
    """For credentials that have just been typed in."""
    if is_testable(connection):
        return f"{connection.name} is connected."
    return f"{connection.name} is saved. {why_untested(connection)}"


def why_untested(connection: Connection) -> str:
    app = get_app(connection.app)
    if app.connection and "test_url" in app.connection.fields:
        return "Nothing was checked, as it has no test URL."
    return f"Nothing was checked, as {app.name} has no test call. Test a step that uses it."


def begin_disconnecting(*, actor: Actor, connection_id: UUID, **details: object) -> Connection:
    """Hides the connection from its account. Its credentials last until its hooks are removed."""
    get_disconnectable(actor=actor, connection_id=connection_id)
    with transaction.atomic():
        connection = storage.lock(connection_id)
        audit.record(
            actor=actor,
            action="connection.disconnected",
            subject=connection_id,
            name=connection.name,
            **details,
        )
        # No name may look like an id, so this frees the old one for use at once.
        connection.name, connection.disconnecting_since = str(connection_id), timezone.now()
        connection.save(update_fields=["name", "disconnecting_since"])
    return connection


def why_unrevoked(connection: Connection) -> str | None:
    """What must be done by hand if disconnecting cannot end the access, and else None."""
    app = app_or_blank(connection.app)
    oauth = oauth_of(app, connection.fields) if app.connection else None
    if oauth is None or oauth.revoke is None:
        return (
            f"zapcore has no way to revoke access at {app.name}. Any key, password or grant stays "
            "valid there until you remove it by hand."
        )
    if grant_is_shared(connection):
        return (
            f"The grant stays valid at {app.name}, since other connections or programs may use it. "
            "If none does, remove it there by hand."
        )
    return None


def destroy_credentials(*, actor: Actor, connection_id: UUID) -> Revocation:
    """Revokes the grant, if the provider answers, and deletes the row whether or not it does."""
    rows = Connection.objects.filter(account_id=actor.account_id, id=connection_id)
    connection, revocation = rows.first(), Revocation("")
    try:
        if connection and connection.status != Status.PENDING:
            revocation = _revoke(connection)
    except (Interrupted, Refusal) as failure:
        audit.record(
            actor=actor, action="connection.not_revoked", subject=connection_id, problem=failure
        )
        told = f"The grant could not be revoked, so remove it at the app by hand. {failure}"
        revocation = Revocation(told, failed=True)
    rows.delete()
    return revocation


def _revoke(connection: Connection) -> Revocation:
    if why := why_unrevoked(connection):
        return Revocation(why)
    app = get_app(connection.app)
    keyring = open_keyring(connection)
    release_connection()
    credentials = Credentials.of(connection, fit_to_revoke(connection, keyring))
    revoke(app, credentials.values, caller_with(credentials))
    return Revocation(f"Its grant at {app.name} is revoked.")


def _connectable(account_id: int, key: str) -> App:
    try:
        app = visible_app(account_id=account_id, key=key)
    except NotFound as error:
        raise Invalid(Problem("app", str(error))) from None
    if app.connection is None:
        raise Invalid(Problem("app", f"{app.name} needs no connection."))
    return app


def _consent_needed(app: App, values: dict[str, Any]) -> OAuth2 | None:
    oauth = oauth_of(app, values)
    return oauth if oauth and oauth.authorize_url and not any(map(values.get, TOKENS)) else None


def _leaves_operators_client(app: App, connection: Connection, values: dict[str, Any]) -> bool:
    route = app.delivery.route if app.delivery else None
    oauth = oauth_of(app, connection.fields)
    if not (route and oauth and route.connection in oauth.keep.keys() & connection.fields.keys()):
        return False
    was_routed = "client_id" not in connection.fields
    return was_routed and ("client_id" in values or not _consent_needed(app, values))


def _apply_settings(
    actor: Actor,
    connection: Connection,
    name: str | None = None,
    rate_limit: str | None = None,
    shared: bool | None = None,
) -> None:
    if name is not None:
        if parse_id(name):
            raise Invalid(Problem("name", "A name cannot be in the form of a connection's id."))
        others = Connection.objects.filter(account_id=connection.account_id, name=name)
        if other := others.exclude(id=connection.id).first():
            if other.status == Status.PENDING:
                raise Conflict(
                    f"name: A connection named {name!r} still awaits consent. Its maker or an "
                    "owner can disconnect it, which frees the name."
                )
            raise storage.name_taken(name)
        connection.name = name
    if rate_limit is not None:
        try:
            if rate_limit:
                parse_rate(rate_limit)
        except ValueError as error:
            raise Invalid(Problem("rate_limit", str(error))) from None
        connection.rate_limit = rate_limit
    if shared is not None:
        if shared and not terms_of(connection.account_id).shares_connections:
            raise Forbidden("The account's plan does not allow shared connections.")
        is_anothers = actor.member_id and connection.created_by_id not in (None, actor.member_id)
        if shared and not connection.shared and is_anothers:
            raise Forbidden("Only the connection's maker may share it.")
        connection.shared = shared
