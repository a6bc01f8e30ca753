"""One poll of one Zap: from its top page to its committed runs.

With no ETag, `If-Modified-Since` takes only a date that was at least two seconds old when it was
given. Neither is sent for a single page of unknown order, since a 304 could hide the link to a
second. A 304 or the same bytes is not parsed, and the same ids need no read of the seen set.
"""

import time
from dataclasses import dataclass, replace

import msgspec

from apps.integrations.manifest.triggers import NEW_AT_TOP
from apps.integrations.runtime.polls import CursorExpired, Page
from apps.triggers.polling import store
from apps.triggers.polling.alerts import tell_owner
from apps.triggers.polling.feeds import SourceFeed
from apps.triggers.polling.reading import LostPlace, PagesRead, read_on, refuse_page_zero, too_many
from apps.triggers.polling.seen import SEEN_IDS, SeenSet, digest_of
from apps.triggers.polling.sifting import sift
from apps.triggers.polling.states import Checkpoint, State
from apps.triggers.polling.store import Overtaken
from apps.triggers.polling.walk import Walk
from zapcore.lanes import current_lane
from zapcore.outcomes import Fail, Interrupted, Setback

_HOURLY_ITEMS = 2500
_SCHEDULED_GAP = 5  # polls closer together than this were asked for, or go on with a walk
_BURST = (
    "A whole page of its list was new, and the reply says that there are more pages. "
    "Look for older items in the app, and set `paginate` in the trigger."
)
_LIFTED = "Its list is too long to be known in full, and an edit lifts an old item to the top"


@dataclass(slots=True)
class Polled:
    new: int = 0  # runs admitted
    unfinished: bool = False  # there is more to do
    lost_place: bool = False
    setback: Setback | None = None
    idless: int = 0
    checkpoint: Checkpoint | None = None  # to be stored later, since nothing else has changed


def poll(state: State, feed: SourceFeed) -> Polled:
    try:
        return _poll_or_start_again(state, feed)
    except Overtaken:  # the winner may have fetched before something that we saw was added
        return Polled(unfinished=True)


def _poll_or_start_again(state: State, feed: SourceFeed) -> Polled:
    try:
        return _poll(state, feed)
    except LostPlace:
        store.abandon_walk(state=state, cursor=state.cursor)
        return Polled(unfinished=True, lost_place=True)
    except CursorExpired:  # the whole list is read instead, and the seen set sifts it
        store.abandon_walk(state=state, cursor=None)
        return Polled(unfinished=True)
    except Interrupted as stop:
        if state.walking and isinstance(stop.setback, Fail):  # page tokens expire
            store.abandon_walk(state=state, cursor=state.cursor)
        return Polled(setback=stop.setback)


def _poll(state: State, feed: SourceFeed) -> Polled:
    if depth := feed.order in (None, *NEW_AT_TOP) and _depth_due(state, feed):
        feed = replace(feed, etag=None)
    top = None if state.walking else feed.fetch(None)
    if top and top.unchanged:
        return Polled()
    has_more = top and (top.missed or (depth and top.next))
    if top and not has_more and state.digest and state.digest == digest_of(top):
        cursor = encode_cursor(top.cursor) if top.next is None else None
        latest = Checkpoint(cursor or state.cursor, _etag(top), state.digest)
        is_stored = latest == (state.cursor, state.etag, state.digest)
        return Polled(checkpoint=None if is_stored else latest)
    seen, staged = store.read_walk(state)
    walk = Walk(seen, feed.order, windowed=state.cursor is not None, depth=depth)
    for page in staged:
        walk.add(page)
    read = read_on(walk, feed, top)
    if top and top.assumed_first and not seen.hashes:  # an empty list showed nothing of its paging
        refuse_page_zero(feed, walk)
    if not walk.end:
        store.stage_pages(state=state, read=read)
        return Polled(unfinished=True, setback=read.setback)
    return _finish(state, feed, walk, read, top)


def _depth_due(state: State, feed: SourceFeed) -> int:
    """How many items to read, since known ones may hide an old record that has changed or joined.

    Every second hour it goes twice as deep, every fourth four times, and so on. So each known item
    is read again, and a long list costs little more than a short one.
    """
    now, last, usual = time.time(), state.succeeded_at, feed.source.recheck
    if not last or now - last < _SCHEDULED_GAP:
        return usual
    offset = state.id * 61  # so that Zaps take turns
    doublings = (int(now + offset) // 3600 ^ int(last + offset) // 3600).bit_length() - 1
    if doublings < 0:
        return usual
    return max(usual, _HOURLY_ITEMS << doublings) if feed.order else int(SEEN_IDS)


def _finish(
    state: State, feed: SourceFeed, walk: Walk, read: PagesRead, top: Page | None
) -> Polled:
    unpaged = bool(top and top.unpaged)
    sifted = sift(walk, unpaged=unpaged)
    if walk.has_unread_tail and feed.mistakes_edits(walk.order):
        if state.backup and len(walk.seen.hashes) >= SEEN_IDS:  # a pause would stop its hook too
            raise too_many(walk)
        sifted = sifted._replace(doubt=sifted.doubt or _LIFTED)
    # Before the commit, so that a crash repeats the notice rather than loses it.
    if missed := next((page.missed for page in walk.pages if page.missed), None):
        tell_owner(state=state, kind="events_missed", what="may have missed items", body=missed)
    if sifted.is_portion:
        checkpoint = Checkpoint(state.cursor)
    else:
        cursor = encode_cursor(walk.cursor) or state.cursor
        checkpoint = checkpoint_at(None if walk.idless else top, sifted.seen, cursor)
        if state.connection_id and (ends := walk.fingerprints):
            sifted = sifted._replace(seen=replace(sifted.seen, fingerprints=ends))
    gains_fingerprints = bool(sifted.seen.fingerprints) and not walk.seen.fingerprints
    if sifted.seen == walk.seen and not (state.walking or gains_fingerprints):
        return Polled(idless=walk.idless, checkpoint=checkpoint)
    # The Zaps of a group are polled one after another, so their waits would add up.
    can_wait = current_lane.get() == "fast" and feed.shared is None
    admitted = store.commit_walk(
        state=state, read=read, sifted=sifted, checkpoint=checkpoint, can_wait=can_wait
    )
    if unpaged and sifted.new and not any(map(walk.is_known, walk.listed)):
        tell_owner(state=state, kind="events_missed", what="may have missed items", body=_BURST)
    return Polled(new=admitted, unfinished=sifted.is_portion or read.goes_on, idless=walk.idless)


def checkpoint_at(top: Page | None, seen: SeenSet, cursor: bytes | None) -> Checkpoint:
    """A top page speaks for the whole list only if new items come first, or there is no other."""
    if top is None or seen.unsettled or seen.bookmark or seen.needs_its_tail(seen.order):
        return Checkpoint(cursor)
    if top.assumed_first and not seen.hashes:
        return Checkpoint(cursor)
    if top.next is not None and seen.order not in NEW_AT_TOP:
        return Checkpoint(cursor)
    return Checkpoint(cursor, _etag(top), digest_of(top))


def _etag(top: Page) -> bytes | None:
    return top.etag.encode() if top.etag else None


def encode_cursor(cursor: object) -> bytes | None:
    return None if cursor is None else msgspec.json.encode(cursor)
