"""A Zap's text names its connections, and a name can pass from one connection to another."""

from typing import Any, NamedTuple
from uuid import UUID

from apps.accounts.actors import Actor
from apps.connections.models import Connection
from apps.zaps.models import ZapVersion
from apps.zaps.services import save_change, zaps_of
from zapcore.definition.outline import connected_parts
from zapcore.formats import jsonio
from zapcore.formats.yamledit import replace_values
from zapcore.ids import parse_id


class Wording(NamedTuple):
    definition: dict[str, Any]
    source: str
    connections: dict[str, str]


def renamed_in(version: ZapVersion) -> dict[str, str]:
    """The present name of each connection that the version knows by another."""
    named = {ref: id_ for ref, id_ in version.connections.items() if not parse_id(ref)}
    rows = Connection.objects.filter(id__in=named.values(), disconnecting_since=None)
    names = {str(id_): name for id_, name in rows.values_list("id", "name")}
    return {ref: names[id_] for ref, id_ in named.items() if names.get(id_, ref) != ref}


def with_present_names(version: ZapVersion) -> Wording:
    renames, definition = renamed_in(version), version.read_definition()
    # A name that the version also uses for a connection that has gone would then mean two.
    taken = version.connections.keys() - renames.keys()
    renames = {
        old: version.connections[old] if new in taken else new for old, new in renames.items()
    }
    for _, part in connected_parts(definition):
        part["connection"] = renames.get(part["connection"], part["connection"])
    source = version.source and replace_values(version.source, definition)
    connections = {renames.get(ref, ref): id_ for ref, id_ in version.connections.items()}
    return Wording(definition, source, connections)


def carry_rename(*, actor: Actor, connection: Connection) -> dict[UUID, int]:
    """Give each Zap that names it a version that differs only in that name.

    In the transaction that renames it. The version keeps its author, whose access it runs with.
    Returns the number of each version that was replaced, by Zap.
    """
    zaps = zaps_of(account_id=connection.account_id).filter(
        connection_ids__contains=[connection.id]
    )
    replaced: dict[UUID, int] = {}
    for zap in zaps.select_for_update(no_key=True).order_by("pk"):
        old = zap.version
        definition, source, connections = with_present_names(old)
        if connections != old.connections:
            zap.version = ZapVersion.objects.create(
                zap=zap,
                account_id=zap.account_id,
                number=old.number + 1,
                definition=jsonio.dumps(definition),
                source=source,
                connections=connections,
                trigger_values=old.trigger_values,
                reads_raw=old.reads_raw,
                responds=old.responds,
                created_by_id=old.created_by_id,
            )
            replaced[zap.pk] = old.number
            reason = f"Its connection was renamed to {connection.name!r}."
            save_change(
                zap, actor=actor, action="zap.edited", version=old.number + 1, reason=reason
            )
    return replaced
