"""What a process remembers about a Zap, so that a warm hook reads nothing from the database.

A copy may be out of date at any moment. Admission checks its revision as it writes; every other
answer that rests on a copy is given only after `confirm`.
"""

import time
from collections import defaultdict
from dataclasses import dataclass, field
from hmac import compare_digest
from math import inf
from pathlib import Path
from typing import NamedTuple
from uuid import UUID

from cachetools import LRUCache, TTLCache
from django.db import DEFAULT_DB_ALIAS
from gevent.lock import Semaphore

from apps.integrations.library import app_keys
from apps.integrations.manifest import App
from apps.integrations.registry import get_app
from apps.runs.admission import StaleZap
from apps.triggers.hooks.addresses import has_own_url
from apps.triggers.hooks.instant import Listener
from apps.triggers.kinds import HookReceiver, trigger_kind
from apps.triggers.models import Subscription
from apps.zaps.models import Zap, ZapVersion
from apps.zaps.plans import VERSION_COLUMNS, OutdatedVersion, inlet_of
from apps.zaps.trigger_secrets import stored_secrets
from zapcore.errors import NotFound, Unavailable
from zapcore.lanes import require_heavy_lane
from zapcore.runtime.batching import Batcher
from zapcore.runtime.db import Row, Statements, borrowed_connection
from zapcore.runtime.limits import Limit

CACHED_HOOKS = Limit("ZAPCORE_CACHED_HOOKS", 10_000)
# A Zap within these is compiled in a few milliseconds.
_LIGHT_DEFINITION_BYTES = 32 * 1024
_LIGHT_MAPPINGS = 200

_SQL = Statements(Path(__file__).with_suffix(".sql"))
_ZAP_COLUMNS = (
    *("id", "account_id", "status", "version_id", "revision", "secret_fields", "concurrency_key"),
    *("trigger_app", "trigger_event"),
)


@dataclass(frozen=True, slots=True)
class Target:
    zap_id: UUID
    account_id: int
    version_id: int
    revision: int
    status: str
    concurrency_key: str | None
    addresses: dict[str, float]  # the tokens of its own URLs, and when each ends
    receiver: HookReceiver | None
    listeners: tuple[Listener, ...]
    partner_app: App | None  # as it was then: a rollout replaces it, and changes no Zap

    def owns(self, token: str) -> bool:
        return any(
            compare_digest(token, own) and time.time() < ends_at
            for own, ends_at in self.addresses.items()
        )


class _Outline(NamedTuple):
    """What is known without compiling the Zap. It decides only where a request is handled."""

    account_id: int
    tokens: list[str]
    is_light: bool


_targets: LRUCache[str, Target] = LRUCache(maxsize=CACHED_HOOKS)
_outlines: TTLCache[str, _Outline] = TTLCache(maxsize=CACHED_HOOKS, ttl=10)


def get_target(zap_id: str) -> Target:
    target = _targets.get(zap_id)
    if target is None or ((app := target.partner_app) and app is not get_app(app.key)):
        if (outline := _outlines.get(zap_id)) and not outline.is_light:
            require_heavy_lane()
        return _reads.submit(zap_id).target()
    return target


def owner_of(zap_id: str, token: str) -> int | None:
    """The Zap's account, if the token is one of the Zap's."""
    outline = _outlines.get(zap_id) or _reads.submit(zap_id).outline
    return outline.account_id if any(compare_digest(token, own) for own in outline.tokens) else None


def are_light(zap_ids: list[str]) -> bool:
    unknown = [zap_id for zap_id in zap_ids if zap_id not in _targets]
    for read in [_reads.post(zap_id) for zap_id in unknown if zap_id not in _outlines]:
        read.wait()
    return all(outline.is_light for zap_id in unknown if (outline := _outlines.get(zap_id)))


def forget(zap_id: str) -> None:
    _targets.pop(zap_id, None)


def confirm(target: Target) -> None:
    """Raises StaleZap unless the copy is up to date."""
    if _revisions.submit(target.zap_id) != target.revision:
        raise StaleZap


def no_such_hook() -> NotFound:
    return NotFound("There is no hook at this address.")


def _read_revisions(zap_ids: list[UUID]) -> list[int | None]:
    with borrowed_connection():
        revisions = dict(Zap.objects.filter(pk__in=set(zap_ids)).values_list("pk", "revision"))
    return [revisions.get(zap_id) for zap_id in zap_ids]


@dataclass(slots=True)
class _Rows:
    """The first of their requests builds the target, since a batch must not wait for that."""

    zap: Zap
    version: ZapVersion
    addresses: dict[str, float]
    subscriptions: list[Subscription]
    outline: _Outline
    _built: Target | None = None
    _building: Semaphore = field(default_factory=Semaphore)

    def target(self) -> Target:
        if not self.outline.is_light:
            require_heavy_lane()
        with self._building, borrowed_connection():
            if self._built is None:
                self._built = _target_of(self)
                _targets[str(self.zap.pk)] = self._built
        return self._built


def _read_rows(zap_ids: list[str]) -> list[_Rows | NotFound]:
    """For all the requests that find the cache cold at once."""
    # The rows are read first, so whatever changes after them also outdates their revisions.
    rows = _SQL["read"].run(ids="{" + ",".join(zap_ids) + "}", longest=_LIGHT_DEFINITION_BYTES + 1)
    subscriptions = _subscriptions_of([row[0] for row in rows if row[-1]])
    found = {str(row[0]): _rows_of(row, subscriptions[row[0]]) for row in rows}
    return [found.get(zap_id) or no_such_hook() for zap_id in zap_ids]


def _rows_of(row: Row, subscriptions: list[Subscription]) -> _Rows:
    zap = Zap.from_db(DEFAULT_DB_ALIAS, _ZAP_COLUMNS, row[: len(_ZAP_COLUMNS)])
    version = ZapVersion.from_db(DEFAULT_DB_ALIAS, VERSION_COLUMNS, row[len(_ZAP_COLUMNS) : -2])
    addresses = {token: ends_at or inf for token, ends_at in (row[-2] or {}).items()}
    start = bytes(version.definition)
    if not (is_whole := len(start) <= _LIGHT_DEFINITION_BYTES):
        del version.definition  # so Django reads all of it when it is asked for
    # What a partner's manifest does with a delivery can cost anything.
    is_light = is_whole and start.count(b"{{") <= _LIGHT_MAPPINGS and zap.trigger_app in app_keys()
    tokens = [token for token, ends_at in (addresses or {"": inf}).items() if time.time() < ends_at]
    tokens += [each.id.hex for each in subscriptions]
    outline = _outlines[str(zap.pk)] = _Outline(zap.account_id, tokens, is_light)
    return _Rows(zap, version, addresses, subscriptions, outline)


def _target_of(rows: _Rows) -> Target:
    zap, addresses = rows.zap, rows.addresses
    try:
        inlet = inlet_of(rows.version)
    except OutdatedVersion:
        raise Unavailable("The Zap's owner has to mend it. Send the event again later.") from None
    app = get_app(zap.trigger_app)
    receiver = trigger_kind(zap.trigger_app, zap.trigger_event).receiver
    return Target(
        zap.pk,
        zap.account_id,
        zap.version_id,
        zap.revision,
        zap.status,
        zap.concurrency_key,
        (addresses or {"": inf}) if has_own_url(zap.trigger_app, zap.trigger_event) else {},
        receiver(inlet, stored_secrets(zap), zap) if receiver else None,
        tuple(Listener(subscription, zap, inlet) for subscription in rows.subscriptions),
        app if app.version else None,
    )


def _subscriptions_of(zap_ids: list[UUID]) -> defaultdict[UUID, list[Subscription]]:
    found: defaultdict[UUID, list[Subscription]] = defaultdict(list)
    if zap_ids:
        live = Subscription.objects.filter(zap__in=zap_ids, for_buttons=False)
        with borrowed_connection():
            for each in live.exclude(state=Subscription.State.ENDING).select_related("connection"):
                found[each.zap_id].append(each)
    return found


_reads: Batcher[str, _Rows] = Batcher(_read_rows)
_revisions = Batcher(_read_revisions)
