"""A poll's reads and writes. Seen ids, the cursor and the new runs commit together."""

import time
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple
from uuid import UUID

import msgspec
from django.db import transaction
from gevent.lock import Semaphore
from msgspec import Struct, msgpack

from apps.accounts.actors import Actor
from apps.accounts.models import Notification
from apps.accounts.notifications import notify
from apps.integrations.registry import get_app
from apps.runs.admission import Arrival, Event, admit
from apps.runs.waits.pausing import pause_zap
from apps.triggers.models import StagedPage
from apps.triggers.polling.reading import Found
from apps.triggers.polling.seen import Hash, SeenSet
from apps.triggers.polling.walk import PageRecord
from apps.triggers.subscriptions.records import ITEM_KEY_SECONDS, item_key, source_of
from apps.zaps.models import Zap
from zapcore.flow.plan import Trigger
from zapcore.formats.floats import decode_json
from zapcore.runtime import metrics
from zapcore.runtime.batching import Batcher
from zapcore.runtime.db import Statements, as_json, borrowed_connection

SQL = Statements(Path(__file__).with_name("polls.sql"))
PAUSE_REASON = "polling"

_ADMITTED_AT_ONCE = 500
# When many polls find something at once, they must leave the pool's other connections to runs.
_writers = Semaphore(4)


class State(NamedTuple):
    """A PollState as it was when the poll began."""

    id: int
    zap_id: UUID
    account_id: int
    app: str
    event: str
    connection_id: UUID | None
    input: bytes
    backup: bool
    shortest: int  # the plan's interval
    interval: float | None
    adaptive: bool
    slot: int
    due_at: float
    revision: int
    walking: bool
    cursor: bytes | None
    etag: bytes | None
    digest: bytes | None
    succeeded_at: float
    found_at: float
    error: str
    failures: int
    skips: int


class Checkpoint(NamedTuple):
    """What lets the next poll do less."""

    cursor: bytes | None
    etag: bytes | None = None
    digest: bytes | None = None


class Report(Struct, kw_only=True):
    """How a poll went. Losing one loses no item, so they are written later, and many at once."""

    id: int
    claimed_due_at: float
    due_at: float
    succeeded_at: float | None = None
    found_at: float | None = None
    error: str = ""
    failures: int = 0
    skips: int = 0
    recovered: int = 0
    marked: int | None = None  # the revision for which the checkpoint below holds
    etag: bytes | None = None
    digest: bytes | None = None
    cursor: bytes | None = None  # None: unchanged


class Overtaken(Exception):
    """Another poll committed first, or the Zap was turned off or given another source."""


def claim(ids: Sequence[int], now: float) -> list[State]:
    rows = SQL["claim"].run(ids=list(ids), now=now)
    for row in rows:
        metrics.poll_lag.observe(row[-1])
    return [State._make(row[:-1]) for row in rows]


def read_state(zap_id: UUID) -> State | None:
    return next(map(State._make, SQL["read"].run(zap_id=zap_id)), None)


def record(reports: Sequence[Report]) -> None:
    if reports:
        SQL["record"].run(reports=as_json(reports), ids=[report.id for report in reports])


def _read_seen_sets(ids: list[int]) -> list[bytes | Exception]:
    packed: dict[int, bytes] = dict(SQL["seen"].run(ids=ids))
    return [packed.get(each) or Overtaken() for each in ids]


_seen_sets = Batcher(_read_seen_sets, max_items=50)


def _staged(state: State, column: str, skip: int = 0) -> list[bytes]:
    pages = StagedPage.objects.filter(state_id=state.id).order_by("id")
    with borrowed_connection():
        return list(pages.values_list(column, flat=True)[skip:])


def read_walk(state: State) -> tuple[SeenSet, list[PageRecord]]:
    """The seen set, and the pages of a walk that has not ended."""
    seen = SeenSet.unpack(_seen_sets.submit(state.id))
    if not state.walking:
        return seen, []
    pages = [msgspec.json.decode(each, type=PageRecord) for each in _staged(state, "leaf")]
    if not pages:
        raise Overtaken
    return seen, pages


def read_staged_items(state: State, *, skip: int) -> dict[Hash, Found]:
    found: dict[Hash, Found] = {}
    for each in _staged(state, "found", skip):
        found |= msgpack.decode(each, type=dict[Hash, Found])
    return found


def _swap(
    state: State, checkpoint: Checkpoint, *, walking: bool = False, seen: SeenSet | None = None
) -> tuple[int, int]:
    """Returns the Zap's version id and revision."""
    rows = SQL["save"].run(
        id=state.id,
        zap_id=state.zap_id,
        revision=state.revision,
        walking=walking,
        packed=seen and seen.pack(),
        **checkpoint._asdict(),
    )
    if not rows:
        raise Overtaken
    return rows[0]


def stage_pages(*, state: State, pages: Iterable[tuple[PageRecord, dict[Hash, Found]]]) -> None:
    rows = [
        StagedPage(
            state_id=state.id,
            account_id=state.account_id,
            leaf=msgspec.json.encode(record),
            found=msgpack.encode(found),
        )
        for record, found in pages
    ]
    with _writers, borrowed_connection(), transaction.atomic():
        _swap(state, Checkpoint(state.cursor), walking=True)
        StagedPage.objects.bulk_create(rows)


def abandon_walk(*, state: State, cursor: bytes | None) -> None:
    _swap(state, Checkpoint(cursor))


def commit_walk(
    *, state: State, seen: SeenSet, checkpoint: Checkpoint, new: Sequence[Found], doubt: str | None
) -> int:
    """Returns how many runs were admitted. They are held if there is `doubt` that they are new."""
    admitted = 0
    source = _source_shared_with_hook(state)
    if source and time.time() - state.succeeded_at > ITEM_KEY_SECONDS and state.backup:
        doubt = doubt or "It was not polled for so long that it forgot what its hook had delivered"
    with _writers, borrowed_connection(), transaction.atomic():
        if doubt and new:  # a pause changes the Zap, and two polls must not both wait to
            Zap.objects.filter(pk=state.zap_id).select_for_update(no_key=True).exists()
        version_id, revision = _swap(state, checkpoint, seen=seen)
        for start in range(0, len(new), _ADMITTED_AT_ONCE):
            events = [
                Event(
                    decode_json(event),
                    dedupe_key=source and item_key(source, key),
                    files=files,
                )
                for key, event, files in new[start : start + _ADMITTED_AT_ONCE]
            ]
            arrival = Arrival(
                state.zap_id, state.account_id, version_id, revision, events, ITEM_KEY_SECONDS
            )
            admitted += len(admit(arrival).run_ids)
        if doubt and admitted:
            pause_polling(
                state=state,
                cause=f"{doubt}, so it cannot tell new items from old. The runs for {admitted:,} "
                "items are held: cancel any that are not wanted, and then resume it.",
            )
    return admitted


def _source_shared_with_hook(state: State) -> str | None:
    """A hook may deliver the same items, now or in another version of the Zap."""
    hook = get_app(state.app).triggers[state.event].hook
    if hook is None or hook.ping:
        return None
    trigger = Trigger(
        app=state.app,
        event=state.event,
        connection_id=state.connection_id,
        input=msgspec.json.decode(state.input),
        interval=None,
        reconcile=None,
    )
    return source_of(trigger)


def pause_polling(*, state: State, cause: str) -> None:
    with borrowed_connection(), transaction.atomic():
        pause_zap(zap_id=state.zap_id, reason=PAUSE_REASON, actor=Actor.system(state.account_id))
        tell_owner(state=state, kind=Notification.Kind.ZAP_PAUSED, what="was paused", body=cause)


def tell_owner(*, state: State, kind: str, what: str, body: str) -> None:
    with borrowed_connection():
        name = Zap.objects.values_list("name", flat=True).get(pk=state.zap_id)
        title = f'"{name}" {what}'
        notify(account_id=state.account_id, kind=kind, title=title, body=body, zap_id=state.zap_id)
