"""A connection whose credentials no longer work."""

from uuid import UUID

from django.conf import settings
from django.db import transaction

from apps.accounts import audit
from apps.accounts.actors import Actor
from apps.accounts.models import Notification
from apps.accounts.notifications import notify
from apps.accounts.text import storable
from apps.connections.lookup import is_private_to_maker
from apps.connections.models import Connection, Status
from zapcore.runtime.db import borrowed_connection

_REASON_LENGTH = 500


def reconnect_url(connection: Connection) -> str:
    """It grants nothing by itself, so it is safe in mail and in chat: the page asks who you are."""
    return f"{settings.ZAPCORE_URL}/connections/{connection.id}/reconnect"


def mark_broken(*, connection_id: UUID, revision: int, reason: str) -> None:
    """Does nothing unless the connection is active at that revision, so the owner is told once.

    The revision stays, which lets a refresh that succeeds late still store its tokens.
    """
    problem = storable(reason[:_REASON_LENGTH])
    rows = Connection.objects.filter(id=connection_id, revision=revision, disconnecting_since=None)
    with borrowed_connection(), transaction.atomic():
        if not rows.filter(status=Status.ACTIVE).update(status=Status.BROKEN, problem=problem):
            return
        connection = rows.get()
        is_private = is_private_to_maker(connection)
        who = connection.created_by if is_private else "its maker or an owner"
        audit.record(
            actor=Actor.system(connection.account_id),
            action="connection.broken",
            subject=connection.id,
            problem=problem,
        )
        notify(
            account_id=connection.account_id,
            kind=Notification.Kind.CONNECTION_BROKEN,
            title=f"Reconnect {connection.name}",
            body=(
                f"The {connection.app} connection {connection.name!r} has stopped working. "
                f"{problem}\n\nZaps that use it are paused and their runs are held. "
                f"They carry on when {who} reconnects it."
            ),
            link=reconnect_url(connection),
            member_id=connection.created_by_id,
            for_owners=not is_private,
        )
