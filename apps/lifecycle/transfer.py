"""Zaps as files: applying definitions to an account by key, and exporting them."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any, Literal

from django.db.models import Q

from apps.accounts.actors import Actor
from apps.accounts.text import storable
from apps.lifecycle.zaps import check_turn_on, check_zap, create_zap, edit_zap, turn_on
from apps.zaps.models import Zap
from apps.zaps.services import zaps_of
from zapcore.errors import Invalid, NotFound, Problem
from zapcore.ids import parse_id


@dataclass(frozen=True, slots=True)
class Change:
    """What applying one definition will do."""

    key: str
    definition: object
    zap: Zap | None
    action: Literal["create", "update", "keep"]
    turns_on: bool


def plan_change(
    *, actor: Actor, definition: object, on: bool, coming: Collection[str] = ()
) -> Change:
    """Check a definition against the account, and the keys applied with it. Writes nothing."""
    key = definition.get("key") if isinstance(definition, dict) else None
    zap = find_zap(actor=actor, key=key) if isinstance(key, str) else None
    if zap and zap.key is None and isinstance(definition, dict):  # export put its id there
        definition = {name: value for name, value in definition.items() if name != "key"}

    checked = check_zap(actor=actor, definition=definition, zap=zap, coming=coming)
    if not isinstance(key, str):
        raise Invalid(Problem("key", "Add a key, so that the next apply finds this Zap again."))
    turns_on = on and not (zap and zap.is_on)
    if turns_on:
        check_turn_on(actor=actor, checked=checked, coming=coming)
    if zap is None:
        return Change(key, definition, None, "create", turns_on)
    return Change(
        key, definition, zap, "keep" if checked.is_current_of(zap) else "update", turns_on
    )


def create_draft(*, actor: Actor, change: Change) -> Change:
    """Do this for all changes first, since a Zap cannot be on before those that it calls exist."""
    if change.zap:
        return change
    return replace(change, zap=create_zap(actor=actor, definition=change.definition))


def apply_change(*, actor: Actor, change: Change) -> Zap:
    zap = change.zap or create_zap(actor=actor, definition=change.definition)
    if change.action == "update":
        zap = edit_zap(actor=actor, zap_id=zap.pk, definition=change.definition)
    return turn_on(actor=actor, zap_id=zap.pk) if change.turns_on else zap


def find_zap(*, actor: Actor, key: str) -> Zap | None:
    """A Zap that has no key goes by its id."""
    zaps = zaps_of(account_id=actor.account_id).select_related("version")
    return zaps.filter(Q(key=storable(key)) | Q(key=None, pk=parse_id(key))).first()


def export_zaps(*, actor: Actor, keys: list[str]) -> list[dict[str, Any]]:
    """The current definitions of the Zaps with these keys, or else of all, oldest first."""
    if keys:
        zaps = [_named(actor, key) for key in keys]
    else:
        rows = zaps_of(account_id=actor.account_id).select_related("version")
        zaps = list(rows.order_by("created_at", "pk"))
    return [zap.version.read_definition() | {"key": zap.key or str(zap.pk)} for zap in zaps]


def _named(actor: Actor, key: str) -> Zap:
    zap = find_zap(actor=actor, key=key)
    if zap is None:
        raise NotFound(f"There is no Zap with the key {key!r}.")
    return zap
