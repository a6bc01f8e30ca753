"""Loading and saving a walk. Seen ids, the cursor and the new runs commit together."""

import time
from collections.abc import Iterator
from itertools import batched
from typing import NamedTuple, Self
from uuid import UUID

import msgspec
from django.db import transaction
from gevent.lock import Semaphore
from msgspec import msgpack

from apps.integrations.registry import get_app
from apps.runs.admission import Arrival, Event, Offer, admit_in_transaction, make_offer
from apps.triggers.models import StagedPage
from apps.triggers.polling.alerts import pause_polling
from apps.triggers.polling.reading import Found, PagesRead
from apps.triggers.polling.seen import Hash, SeenSet
from apps.triggers.polling.sifting import Sifted
from apps.triggers.polling.states import SQL, Checkpoint, State
from apps.triggers.polling.walk import PageRecord
from apps.triggers.subscriptions.records import ITEM_KEY_SECONDS, item_key, source_of
from apps.zaps.models import Zap
from zapcore.flow.plan import Trigger
from zapcore.formats.floats import decode_json
from zapcore.lanes import LARGE_BYTES, require_heavy_lane, require_lane_for
from zapcore.runtime.batching import Batcher
from zapcore.runtime.db import (
    Attached,
    Attachments,
    borrowed_connection,
    integer_array,
    statement_transaction,
)

_ADMITTED_AT_ONCE = 500
# When many polls find something at once, they must leave the pool's other connections to runs.
_writers = Semaphore(4)
# A commit of no more than this can share a transaction.
_FEW_ITEMS, _FEW_BYTES = 10, 32 * 1024

type _ZapTerms = tuple[int, int, str | None]  # its version id, revision and concurrency key


class Overtaken(Exception):
    """Another poll committed first, or the Zap was turned off or given another source."""


def _read_seen_sets(ids: list[int]) -> list[bytes | Exception]:
    packed: dict[int, bytes] = dict(SQL["seen"].run(ids=integer_array(ids)))
    return [packed.get(each) or Overtaken() for each in ids]


_seen_sets = Batcher(_read_seen_sets, max_items=50)


def _staged(state: State, column: str, skip: int = 0) -> list[bytes]:
    pages = StagedPage.objects.filter(state_id=state.id).order_by("id")
    with borrowed_connection():
        return list(pages.values_list(column, flat=True)[skip:])


def read_walk(state: State) -> tuple[SeenSet, list[PageRecord]]:
    """The seen set, and the pages of a walk that has not ended."""
    packed = _seen_sets.submit(state.id)
    require_lane_for(len(packed))
    seen = SeenSet.unpack(packed)
    if not state.walking:
        return seen, []
    require_heavy_lane()  # it has more pages than one poll reads
    pages = [msgspec.json.decode(each, type=PageRecord) for each in _staged(state, "leaf")]
    if not pages:
        raise Overtaken
    return seen, pages


def _new_items(state: State, read: PagesRead, sifted: Sifted) -> list[Found]:
    found: dict[Hash, Found] = {}
    for each in _staged(state, "found", skip=sifted.pages_put_off) if state.walking else ():
        found |= msgpack.decode(each, type=dict[Hash, Found])
    for _, items in read.pages:
        found |= items
    return [found[item] for item in sifted.new if item in found]


class _Change(msgspec.Struct):
    """Of a state, if it is still at that revision."""

    id: int
    zap_id: UUID
    revision: int
    walking: bool
    packed: Attached | None
    cursor: bytes | None
    etag: bytes | None
    digest: bytes | None

    @classmethod
    def of(
        cls, state: State, at: Checkpoint, *, walking: bool = False, seen: SeenSet | None = None
    ) -> Self:
        packed = Attached(seen.pack()) if seen else None
        return cls(state.id, state.zap_id, state.revision, walking, packed, *at)


class _Commit(NamedTuple):
    state: State
    change: _Change
    new: list[Found]
    source: str | None  # if a hook may deliver the same items

    def offers(self, version_id: int, revision: int, key: str | None) -> Iterator[Offer]:
        state, source = self.state, self.source
        for some in batched(self.new, _ADMITTED_AT_ONCE, strict=False):
            events = [
                Event(decode_json(event), dedupe_key=source and item_key(source, id), files=files)
                for id, event, files in some
            ]
            yield make_offer(
                Arrival(
                    state.zap_id,
                    state.account_id,
                    version_id,
                    revision,
                    events,
                    ITEM_KEY_SECONDS,
                    key,
                )
            )


def _swap_each(changes: list[_Change]) -> dict[int, _ZapTerms]:
    """For the states that it changed."""
    data = Attachments()
    rows = SQL["save"].run(
        changes=data.as_json(changes),
        data=data.joined(),
        ids=integer_array(change.id for change in changes),
    )
    return {row[0]: row[1:] for row in rows}


def _swap(change: _Change) -> _ZapTerms:
    if terms := _swap_each([change]).get(change.id):
        return terms
    raise Overtaken


def stage_pages(*, state: State, read: PagesRead) -> None:
    rows = [
        StagedPage(
            state_id=state.id,
            account_id=state.account_id,
            leaf=msgspec.json.encode(record),
            found=msgpack.encode(found),
        )
        for record, found in read.pages
    ]
    with _writers, borrowed_connection(), transaction.atomic():
        _swap(_Change.of(state, Checkpoint(state.cursor), walking=True))
        StagedPage.objects.bulk_create(rows)


def abandon_walk(*, state: State, cursor: bytes | None) -> None:
    _swap(_Change.of(state, Checkpoint(cursor)))


def commit_walk(
    *, state: State, read: PagesRead, sifted: Sifted, checkpoint: Checkpoint, can_wait: bool
) -> int:
    """Returns how many runs were admitted. They are held if there is doubt that they are new.

    `can_wait`: for a moment, to share a transaction with other polls.
    """
    new, doubt = _new_items(state, read, sifted), sifted.doubt
    source = _source_shared_with_hook(state)
    if source and time.time() - state.succeeded_at > ITEM_KEY_SECONDS and state.backup:
        doubt = doubt or "It was not polled for so long that it forgot what its hook had delivered"
    commit = _Commit(state, _Change.of(state, checkpoint, seen=sifted.seen), new, source)
    if can_wait and not doubt and len(new) <= _FEW_ITEMS:
        size = sum(page.size for page, _ in read.pages) + 8 * len(sifted.seen.hashes)
        is_small = size <= _FEW_BYTES and not state.walking
        if is_small and (admitted := _group_commit.submit(commit, size)) is not None:
            return admitted
    with _writers, borrowed_connection(), transaction.atomic():
        if doubt and new:  # a pause changes the Zap, and two polls must not both wait to
            Zap.objects.filter(pk=state.zap_id).select_for_update(no_key=True).exists()
        offers = commit.offers(*_swap(commit.change))
        admitted = sum(len(admit_in_transaction([offer])[0].run_ids) for offer in offers)
        if doubt and admitted:
            pause_polling(
                state=state,
                cause=f"{doubt}, so it cannot tell new items from old. The runs for {admitted:,} "
                "items are held: cancel any that are not wanted, and then resume it.",
            )
    return admitted


def _commit_together(commits: list[_Commit]) -> list[int | None]:
    """How many runs each admitted. None if it must go alone, to wait for a lock or be overtaken."""
    firsts = {commit.state.id: commit for commit in reversed(commits)}
    with statement_transaction():
        free = SQL["lock_free"].run(ids=integer_array(firsts))
        swapped = _swap_each([firsts[id].change for (id,) in free])
        offers = {id: offer for id, zap in swapped.items() for offer in firsts[id].offers(*zap)}
        admissions = admit_in_transaction(list(offers.values())) if offers else []
    counts = dict.fromkeys(swapped, 0)
    counts |= {id: len(each.run_ids) for id, each in zip(offers, admissions, strict=True)}
    return [counts.pop(commit.state.id, None) for commit in commits]


# Runs that are admitted together are also leased, read and recorded together.
_group_commit: Batcher[_Commit, int | None] = Batcher(
    _commit_together, max_items=25, max_bytes=LARGE_BYTES // 2, pause=0.25
)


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
