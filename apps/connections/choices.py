"""An input's choices, loaded from its app: channels, repositories and the like."""

from typing import Any

from apps.accounts.actors import Actor
from apps.accounts.models import Role
from apps.connections.lookup import find_connection
from apps.connections.outbound.invoke import open_caller
from apps.integrations.partners.listings import listing_of
from apps.integrations.registry import visible_app
from apps.integrations.runtime.connections import load_choices
from zapcore.errors import Invalid, NotFound, Problem, Refusal, Unavailable
from zapcore.outcomes import Interrupted, Retry, Throttled
from zapcore.problems import no_such
from zapcore.runtime.db import release_connection


def list_choices(
    *, actor: Actor, key: str, name: str, input: dict[str, Any], connection: str | None = None
) -> list[tuple[Any, str]]:
    """Each choice's value and label. `input` has the inputs chosen so far."""
    actor.require(Role.EDITOR)
    app = visible_app(account_id=actor.account_id, key=key)
    if app.version and name not in app.choices:
        listing = listing_of(key)  # a version that was rolled back may have offered them
        app = listing.version(listing.offered)
    if name not in app.choices:
        raise NotFound(no_such("list of choices", name, app.choices))
    connection_id = None
    if connection:
        connection_id = find_connection(actor=actor, app=key, ref=connection).id
    elif app.connection and app.connection.required:
        raise Invalid(Problem("connection", f"{app.name} needs a connection."))
    release_connection()
    try:
        caller = open_caller(account_id=actor.account_id, app=app, connection_id=connection_id)
        return list(load_choices(app, name, input, caller))
    except Interrupted as interruption:
        passing = isinstance(interruption.setback, Retry | Throttled)
        raise (Unavailable if passing else Refusal)(str(interruption)) from None
