"""Validating a partner's app, on the real service too if there is a connection to it."""

from apps.accounts.actors import Actor
from apps.accounts.models import Role
from apps.connections.lookup import find_connection
from apps.connections.outbound.invoke import open_caller
from apps.integrations.partners.lookup import find_app, own_apps
from apps.integrations.partners.validation import Validated, check_live, validate_archive
from zapcore.errors import Invalid, Problem, Refusal
from zapcore.outcomes import Interrupted
from zapcore.runtime.db import release_connection


def validate_app(
    *, actor: Actor, archive: bytes, connection: str | None, assignments: list[str]
) -> Validated:
    """Stores nothing. The connection's credentials still go only where it was told they would."""
    actor.require(Role.EDITOR)
    if odd := [each for each in assignments if "=" not in each]:
        raise Invalid(Problem("input", f"{odd[0]!r} is not in the form NAME=TEXT."))
    input = dict(each.split("=", 1) for each in assignments)
    release_connection()
    validated = validate_archive(archive, account_id=actor.account_id)
    if connection is not None:
        key = find_app(own_apps(actor=actor), validated.app.key).key
        connection_id = find_connection(actor=actor, app=key, ref=connection).id
        release_connection()
        try:
            caller = open_caller(account_id=actor.account_id, app=key, connection_id=connection_id)
        except Interrupted as interruption:
            raise Refusal(str(interruption)) from None
        check_live(validated, caller, input)
    return validated
