"""Compiled Zap versions."""

from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from uuid import UUID

from cachetools import LRUCache, cached
from django.db import DEFAULT_DB_ALIAS
from gevent.event import AsyncResult

from apps.accounts.shared_reads import read_together, shared
from apps.integrations.library import app_keys
from apps.integrations.partners.published import Use
from apps.integrations.registry import Registry
from apps.zaps.literal_inputs import LiteralInputs
from apps.zaps.models import ZapVersion
from zapcore.definition import compile_trigger, compile_zap
from zapcore.errors import Conflict, Invalid
from zapcore.flow.plan import Inlet, Plan, all_steps
from zapcore.lanes import require_lane_for
from zapcore.runtime.db import Statements, borrowed_connection, integer_array
from zapcore.runtime.limits import Limit
from zapcore.steps.action import Action

CACHED_PLANS = Limit("ZAPCORE_CACHED_PLANS", 10_000)

_SQL = Statements(Path(__file__).with_suffix(".sql"))
VERSION_COLUMNS = (
    *("id", "account_id", "number", "definition", "connections", "trigger_values"),
    *("input_is_trigger", "reads_raw", "responds"),
)


class OutdatedVersion(Conflict):
    """It was valid when it was saved, but a limit has been lowered or an app has gone since."""


# A version never changes, so its plan never goes stale.
_plans: LRUCache[int, Plan] = LRUCache(maxsize=CACHED_PLANS)
_compiling: dict[int, AsyncResult[OutdatedVersion | None]] = {}


@cached(_plans, key=int)
def load_plan(version_id: int) -> Plan:
    return plan_of(_read_version(version_id))


@read_together
def _read_version(version_ids: set[int]) -> dict[int, ZapVersion | Exception]:
    rows = _SQL["read_versions"].run(ids=integer_array(version_ids))
    found = {row[0]: ZapVersion.from_db(DEFAULT_DB_ALIAS, VERSION_COLUMNS, row) for row in rows}
    return {id_: found.get(id_) or ZapVersion.DoesNotExist() for id_ in version_ids}


def plan_of(version: ZapVersion) -> Plan:
    """A large Zap takes long, so call this outside any batch that other accounts wait for."""
    while under_way := _compiling.get(version.pk):
        if outdated := under_way.get():
            raise outdated
    if plan := _plans.get(version.pk):
        return plan
    require_lane_for(len(version.definition))
    _compiling[version.pk], outdated = AsyncResult(), None
    try:
        with borrowed_connection():
            plan = _plans[version.pk] = _compile(version, compile_zap)[0]
    except OutdatedVersion as error:
        outdated = error
        raise
    finally:
        _compiling.pop(version.pk).set(outdated)
    return plan


def inlet_of(version: ZapVersion) -> Inlet:
    """Only its trigger has to be valid, so that no event is lost while its steps are mended."""
    reads_raw, responds = version.reads_raw, version.responds
    if reads_raw is None or responds is None:
        with suppress(OutdatedVersion):
            return plan_of(version)
        reads_raw, responds = True, False
    require_lane_for(len(version.definition))
    trigger, _ = _compile(version, compile_trigger)
    return Inlet(trigger=trigger, reads_raw=reads_raw, responds=responds)


def plan_if_valid(version_id: int) -> Plan | None:
    """For what must go on working so that an outdated Zap can be looked at and mended."""
    try:
        return load_plan(version_id)
    except OutdatedVersion:
        return None


@lru_cache(maxsize=CACHED_PLANS)
def load_partner_uses(version_id: int) -> list[Use]:
    """What the steps ask of partners' apps."""
    steps = all_steps(load_plan(version_id).steps)
    if all(step.app in app_keys() for step in steps if isinstance(step, Action)):
        return []
    return [use for use in _read_uses(version_id) if use.kind == "action"]


def uses_app(version: ZapVersion, key: str) -> bool:
    """For a partner's app. A version that cannot be read is taken to, if it names the key."""
    if f'"{key}"'.encode() not in bytes(version.definition):
        return False
    try:
        return any(use.app == key for use in _compile(version, compile_zap)[1])
    except OutdatedVersion:
        return True


@shared
def _read_uses(version_id: int) -> list[Use]:
    return _compile(ZapVersion.objects.get(pk=version_id), compile_zap)[1]


def _compile[T](version: ZapVersion, compile_: Callable[..., T]) -> tuple[T, list[Use]]:
    connections = {ref: UUID(value) for ref, value in version.connections.items()}
    kind = LiteralInputs if version.input_is_trigger else Registry
    registry, values = kind(version.account_id, saved=True), version.read_trigger_values()
    try:
        compiled = compile_(version.read_definition(), registry, connections, values)
        return compiled, registry.partner_uses
    except Invalid as error:
        message = f"Version {version.number} of the Zap is no longer valid. {error}"
        raise OutdatedVersion(message) from None
