"""Checking a definition, and storing it as a Zap's next version."""

from collections import defaultdict
from dataclasses import dataclass, field
from functools import partial
from typing import Any
from uuid import UUID

from django.db import IntegrityError

from apps.accounts import audit
from apps.accounts.actors import Actor
from apps.accounts.models import Role
from apps.accounts.text import storable
from apps.accounts.variables import get_vars
from apps.connections.lookup import find_connection
from apps.integrations.partners.published import Use
from apps.integrations.partners.rollouts import record_uses
from apps.integrations.registry import Registry
from apps.zaps.literal_inputs import LiteralInputs
from apps.zaps.models import Zap, ZapVersion
from apps.zaps.renames import renamed_in
from apps.zaps.services import save_change, zaps_of
from apps.zaps.trigger_secrets import (
    source_without_secrets,
    split_secrets,
    store_secrets,
    stored_secrets,
)
from zapcore.definition import compile_zap, connection_uses
from zapcore.definition.needs import absent_headers
from zapcore.definition.trigger_vars import read_trigger_vars
from zapcore.errors import Conflict, Invalid, NotFound, Problem, TooLarge
from zapcore.flow.plan import Plan
from zapcore.formats import jsonio
from zapcore.runtime.limits import MB, Limit
from zapcore.runtime.memo import remembered

DEFINITION_BYTES = Limit("ZAPCORE_MAX_DEFINITION_BYTES", 1 * MB)


@dataclass(frozen=True, slots=True)
class Checked:
    """A definition that is fit to store."""

    definition: bytes
    plan: Plan
    connections: dict[str, str]
    secrets: dict[str, str] = field(repr=False)
    partner_uses: list[Use]
    source: str
    trigger_values: bytes | None = None
    input_is_trigger: bool = False

    @property
    def connection_ids(self) -> list[UUID]:
        return sorted({UUID(value) for value in self.connections.values()})

    def is_current_of(self, zap: Zap) -> bool:
        version = zap.version
        stored = version.definition, version.connections, version.trigger_values
        own = self.definition, self.connections, self.trigger_values
        return stored == own and stored_secrets(zap) == self.secrets


def check_definition(
    *,
    actor: Actor,
    definition: object,
    zap: Zap | None = None,
    source: str = "",
    key_is_known: bool = False,
) -> Checked:
    """Check a new Zap, or the next version of `zap`. Writes nothing.

    `source` is the text that the definition was read from, if that is to be kept.
    `key_is_known` says that `zap` is whatever was found under the definition's key.
    """
    actor.require(Role.EDITOR)
    if zap and zap.assistant_call:
        raise Conflict("This Zap carries assistants' calls of one action, so it cannot be edited.")
    if not isinstance(definition, dict):
        raise Invalid(Problem("", "A Zap must be an object with `name`, `trigger` and `steps`."))
    split = split_secrets(definition, zap, account_id=actor.account_id)
    stored = jsonio.dumps(split.definition)
    if len(stored) > DEFINITION_BYTES:
        raise TooLarge(f"The Zap is over {DEFINITION_BYTES.describe('bytes')}.")
    registry = Registry(actor.account_id)
    values = read_trigger_vars(split.definition, partial(remembered_vars, actor.account_id))
    plan, connections = _compile(actor, split.definition, registry, values)
    if plan.key is not None and not key_is_known:
        holder = zaps_of(account_id=actor.account_id).filter(key=plan.key).first()
        if holder and holder != zap:
            raise _key_taken(plan.key)
    ids = {ref: str(value) for ref, value in connections.items()}
    if zap:
        _refuse_stale_names(zap, ids)
    source = source and source_without_secrets(source, split, zap)
    uses = registry.partner_uses
    return Checked(stored, plan, ids, split.secrets, uses, source, _encoded(values))


def check_assistant_call(*, actor: Actor, definition: dict[str, Any]) -> Checked:
    registry = LiteralInputs(actor.account_id)
    plan, connections = _compile(actor, definition, registry, None)
    ids, uses = {ref: str(id_) for ref, id_ in connections.items()}, registry.partner_uses
    return Checked(jsonio.dumps(definition), plan, ids, {}, uses, "", input_is_trigger=True)


def has_stale_vars(version: ZapVersion, vars: dict[str, Any]) -> bool:
    """Whether its trigger would have other inputs with these vars."""
    if version.trigger_values is None:
        return False
    try:
        values = read_trigger_vars(version.read_definition(), lambda: vars)
    except Invalid:
        return True
    return _encoded(values) != bytes(version.trigger_values)


def with_vars(zap: Zap, vars: dict[str, Any]) -> Checked:
    """Its current version, but for what its trigger reads of the vars. Raises Invalid."""
    old, definition = zap.version, zap.version.read_definition()
    values = read_trigger_vars(definition, lambda: vars)
    connections = {ref: UUID(id_) for ref, id_ in old.connections.items()}
    plan = compile_zap(definition, Registry(zap.account_id, saved=True), connections, values)
    stored, secrets = bytes(old.definition), stored_secrets(zap)
    return Checked(stored, plan, old.connections, secrets, [], old.source, _encoded(values))


def _encoded(values: dict[str, Any] | None) -> bytes | None:
    return None if values is None else jsonio.dumps(values)


@remembered
def remembered_vars(account_id: int) -> dict[str, Any]:
    return get_vars(account_id=account_id)


_find_connection = remembered(find_connection)


def _refuse_stale_names(zap: Zap, ids: dict[str, str]) -> None:
    """Where the saved text missed a rename, an edit would quietly move to the name's new holder."""
    moved = {ref for ref, id_ in zap.version.connections.items() if ids.get(ref, id_) != id_}
    for old, new in renamed_in(zap.version).items() if moved else ():
        if old in moved:
            raise Conflict(
                f"The Zap's connection {old!r} was renamed to {new!r}, and another has its old "
                f"name. Write {new!r} to keep it, or {ids[old]} to move to the other."
            )


def _compile(
    actor: Actor, definition: dict[str, Any], registry: Registry, values: dict[str, Any] | None
) -> tuple[Plan, dict[str, UUID]]:
    """Reports the connections that cannot be found together with every other problem."""
    connections: dict[str, UUID] = {}
    problems = []
    paths = defaultdict(list)
    for path, app, ref in connection_uses(definition):
        paths[app, ref].append(path)
    for (app, ref), users in paths.items():
        try:
            connections[ref] = _find_connection(actor=actor, app=app, ref=ref).pk
        except NotFound as error:
            problems += [Problem(path, str(error)) for path in users]
            connections.setdefault(ref, UUID(int=0))
    try:
        plan = compile_zap(definition, registry, connections, values)
    except Invalid as error:
        raise Invalid(*error.problems, *problems) from None
    if problems := [*problems, *absent_headers(plan)]:
        raise Invalid(*problems)
    return plan, connections


def add_version(zap: Zap, *, actor: Actor, checked: Checked, reason: str = "") -> None:
    """Make this the current version of a Zap that is locked or new, in the caller's transaction.

    With a `reason` it follows from another change, and keeps the author whose access it runs with.
    """
    version = _next_version(zap, checked, zap.version.created_by_id if reason else actor.member_id)
    version.save()
    _take_on(zap, version, checked)
    record_uses(checked.partner_uses)
    action = "zap.created" if version.number == 1 else "zap.edited"
    details = {"reason": reason} if reason else {}
    try:
        save_change(zap, actor=actor, action=action, version=version.number, **details)
    except IntegrityError as error:
        if "zap_key_once_per_account" in str(error):
            raise _key_taken(zap.key) from None
        raise


def add_first_versions(new: dict[Zap, Checked], *, actor: Actor) -> None:
    """As `add_version` for each of these new Zaps, in a few statements."""
    versions = [_next_version(zap, checked, actor.member_id) for zap, checked in new.items()]
    for zap, version in zip(new, ZapVersion.objects.bulk_create(versions), strict=True):
        _take_on(zap, version, new[zap])
    record_uses(use for checked in new.values() for use in checked.partner_uses)
    try:
        Zap.objects.bulk_create(new)
    except IntegrityError as error:
        if "zap_key_once_per_account" in str(error):
            raise Conflict("A Zap with one of these keys has just been made. Try again.") from None
        raise
    audit.record_each(actor=actor, action="zap.created", subjects=[z.pk for z in new], version=1)


def _next_version(zap: Zap, checked: Checked, author_id: int | None) -> ZapVersion:
    return ZapVersion(
        zap_id=zap.pk,
        account_id=zap.account_id,
        number=zap.version.number + 1 if zap.version_id else 1,
        definition=checked.definition,
        source=checked.source,
        connections=checked.connections,
        trigger_values=checked.trigger_values,
        input_is_trigger=checked.input_is_trigger,
        reads_raw=checked.plan.reads_raw,
        responds=checked.plan.responds,
        created_by_id=author_id,
    )


def _take_on(zap: Zap, version: ZapVersion, checked: Checked) -> None:
    zap.version, plan = version, checked.plan
    zap.key, zap.name = plan.key, storable(plan.name)
    zap.concurrency, zap.flood_threshold = plan.concurrency, plan.flood_threshold
    zap.concurrency_key = plan.concurrency_key and storable(plan.concurrency_key)
    zap.trigger_app, zap.trigger_event = plan.trigger.app, plan.trigger.event
    zap.connection_ids = checked.connection_ids
    zap.turn_on_error = ""  # it was about another version
    store_secrets(zap, checked.secrets)


def get_version(zap: Zap, number: int) -> ZapVersion:
    version = zap.versions.filter(number=number).first()
    if version is None:
        raise NotFound(f"The Zap has no version {number}.")
    return version


def _key_taken(key: str | None) -> Conflict:
    return Conflict(f"Another Zap of this account has the key {key!r}.")
