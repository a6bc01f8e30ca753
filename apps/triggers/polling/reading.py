"""Reading pages into a walk, for priming and for polls. It stores nothing."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from apps.integrations.manifest.triggers import Order
from apps.integrations.runtime.paging import PAGE_ZERO
from apps.integrations.runtime.polls import Page
from apps.triggers.polling.feeds import SourceFeed
from apps.triggers.polling.fingerprints import fingerprints_of, is_unchanged
from apps.triggers.polling.seen import SEEN_IDS, Hash, SeenSet, hash_of
from apps.triggers.polling.walk import PRIMED_IDS, WALK_BYTES, PageRecord, Walk
from zapcore.formats import jsonio
from zapcore.formats.files import File, NewFiles
from zapcore.outcomes import Fail, Interrupted, Setback, Throttled
from zapcore.runtime.limits import MB, Limit

PRIMING_SECONDS = Limit("ZAPCORE_MAX_PRIMING_SECONDS", 60)
POLL_PAGES = Limit("ZAPCORE_MAX_POLL_PAGES", 100)
POLL_SECONDS = Limit("ZAPCORE_MAX_POLL_SECONDS", 20)
STAGED_BYTES = Limit("ZAPCORE_MAX_STAGED_BYTES", 4096 * MB)

_ORDER_HINT = " If its newest items come first, say so with `order: newest_first`."
NO_ID = "no id, and cannot fire without one. Check which field the trigger uses as id."


class Found(NamedTuple):
    key: str
    event: bytes  # JSON, which is a small part of the size of its parsed form
    files: tuple[File, ...] = ()


class Primed(NamedTuple):
    seen: SeenSet
    top: Page
    cursor: Any
    idless: int


class LostPlace(Exception):
    """A staged walk cannot join on to where it stopped, and must start again from the top."""


@dataclass(slots=True)
class PagesRead:
    """What one poll added to a walk."""

    pages: list[tuple[PageRecord, dict[Hash, Found]]] = field(default_factory=list)
    setback: Setback | None = None  # what stopped it, after it had got somewhere
    goes_on: bool = False  # the walk has ended, but the next can go on from its bookmark at once


def describe_idless(count: int) -> str:
    items = "1 listed item has" if count == 1 else f"{count:,} listed items have"
    return f"{items} {NO_ID}"


def _record_of(walk: Walk, token: Any, page: Page) -> PageRecord:
    hashes = [hash_of(key) for key in page.keys if key is not None]
    return PageRecord(
        token,
        page.next,
        hashes,
        page.cursor,
        idless=len(page.keys) - len(hashes),
        unchanged=is_unchanged(page, walk.seen.fingerprints) if walk.seen.doubted else None,
        sort_keys={} if walk.order else page.sort_keys(),
        fingerprints=fingerprints_of(page, is_top=not walk.pages),
        edits_fire=page.edits_fire,
        version_ids=[(hash_of(key), hash_of(id)) for key, id in page.returnable_versions()],
        doubt=page.doubt,
        missed=page.missed,
    )


def _alias_hashes(page: Page) -> list[Hash]:
    return [hash_of(alias) for aliases in page.aliases for alias in aliases]


def prime(feed: SourceFeed, clock: Callable[[], float] = time.monotonic) -> Primed:
    """Note what the source lists now, so that none of it fires."""
    deadline = clock() + PRIMING_SECONDS
    top = feed.fetch(None)
    walk = _read_list(feed, feed.order, top, lambda: clock() > deadline)
    needs_all = walk.order != "last_changed_first" or feed.mistakes_edits(walk.order)
    if len(walk.listed) > SEEN_IDS and needs_all:
        raise too_many(walk)
    is_whole = walk.end == "bottom" and len(walk.listed) <= SEEN_IDS
    if not is_whole and not walk.newest_first:
        limit, hint = PRIMING_SECONDS.describe("seconds"), "" if walk.order else _ORDER_HINT
        raise Interrupted(Fail(f"The source's list could not be read within {limit}.{hint}"))
    if top.assumed_first:
        refuse_page_zero(feed, walk)
    seen = SeenSet(
        order=walk.order if walk.newest_first else None, fingerprints=walk.fingerprints
    ).after(walk.by_age(walk.listed), whole=False)
    if version_ids := walk.version_ids:
        seen = seen.with_versions(version_ids)
    if len(walk.pages) > 1 and clock() < deadline:
        # A deletion between two fetches hides an old item, which would fire when it is found.
        with suppress(Interrupted):
            again = _read_list(feed, walk.order, feed.fetch(None), lambda: clock() > deadline)
            seen = seen.after(again.by_age(again.listed), whole=False)
    return Primed(replace(seen, partial=not is_whole), top, walk.cursor, walk.idless)


def refuse_page_zero(feed: SourceFeed, walk: Walk) -> None:
    """An app that counts from 1 refuses it, or gives a page that has been read."""
    try:
        hashes = [hash_of(key) for key in feed.fetch(0).keys if key is not None]
    except Interrupted as stop:
        if isinstance(stop.setback, Throttled):
            raise
        return
    if hashes and walk.listed.keys().isdisjoint(hashes):
        raise Interrupted(Fail(PAGE_ZERO))


def _read_list(
    feed: SourceFeed, order: Order | None, page: Page, is_late: Callable[[], bool]
) -> Walk:
    """From its top page, as far as priming goes."""
    walk, token = Walk(SeenSet(), order), None
    while True:
        record = _record_of(walk, token, page)
        record.hashes += _alias_hashes(page)
        walk.add(record)
        if page.keys and not walk.listed:
            raise Interrupted(Fail(describe_idless(walk.idless)))
        enough = walk.order == "newest_first" and len(walk.listed) >= PRIMED_IDS
        if walk.end or enough or walk.overlong or is_late():
            walk.decide_order()
            return walk
        token = page.next
        try:
            page = feed.fetch(token)
        except Interrupted as stop:
            walk.decide_order()
            if walk.newest_first and isinstance(stop.setback, Throttled):
                return walk
            raise


def read_on(walk: Walk, feed: SourceFeed, top: Page | None = None) -> PagesRead:
    """Read until the walk ends or this poll has had its share. With no `top` page, it resumes."""
    deadline = time.monotonic() + POLL_SECONDS
    read, most_bytes = PagesRead(), walk.size + WALK_BYTES
    token, page = (None, top) if top else _find_place(walk, feed)
    read.pages.append(_take(walk, feed, token, page))
    while not walk.end:
        _check_size(walk)
        count = len(read.pages)
        has_share = count >= POLL_PAGES or walk.size > most_bytes or time.monotonic() > deadline
        if count > 1 and has_share:
            if walk.may_stop:
                walk.leave_the_rest()
                read.goes_on = bool(walk.bookmark)
            break
        bookmark = walk.bookmark if walk.may_stop else None
        try:
            token = bookmark.token if bookmark else page.next
            following = feed.fetch(token)
            read.pages.append(_take(walk, feed, token, following, is_bookmarked=bool(bookmark)))
            page = following
        except Interrupted as stop:
            if walk.may_stop and isinstance(stop.setback, Throttled):
                walk.leave_the_rest()
            elif walk.may_stop and isinstance(stop.setback, Fail):
                # A page token has expired, or the app serves no page this deep.
                walk.bookmark, walk.end = None, None if bookmark else "known"
            elif count == 1 and not isinstance(stop.setback, Throttled):
                raise
            else:
                read.setback = stop.setback
                break
    if walk.overlong and not walk.newest_first:  # what the seen set cannot keep would fire again
        raise too_many(walk)
    return read


def _find_place(walk: Walk, feed: SourceFeed) -> tuple[Any, Page]:
    """Read the last page again, since offsets shift.

    Unless the last poll got no further than that: some rate limits allow only one call a poll.
    """
    *earlier, last = walk.pages
    if earlier and earlier[-1].token == last.token:
        return last.next, feed.fetch(last.next)
    page = feed.fetch(last.token)
    if not walk.overlaps([hash_of(key) for key in page.keys if key is not None]):
        raise LostPlace
    return last.token, page


def _take(
    walk: Walk, feed: SourceFeed, token: Any, page: Page, *, is_bookmarked: bool = False
) -> tuple[PageRecord, dict[Hash, Found]]:
    record = _record_of(walk, token, page)
    record.is_bookmarked = is_bookmarked
    if record.idless > 1 and not record.hashes:  # the wrong field: no page would end in a known id
        raise Interrupted(Fail(describe_idless(record.idless)))
    if walk.order and not walk.newest_first and len(set(record.hashes)) > SEEN_IDS:
        raise too_many(walk)  # before an event is made of each
    keyed = [(index, key) for index, key in enumerate(page.keys) if key is not None]
    pairs = () if walk.is_in_unread_tail() else zip(record.hashes, keyed, strict=True)
    fresh = [
        (place, hashed, index, key)
        for place, (hashed, (index, key)) in enumerate(pairs)
        if walk.is_fresh(hashed)
        and not _is_renamed(walk, page, index)
        and not walk.is_known(hash_of(feed.redacted(key)))
    ]
    delivered = feed.delivered([key for *_, key in fresh])
    found: dict[Hash, Found] = {}
    for place, hashed, index, key in fresh:
        if walk.is_full(record.size):
            record.hashes = record.hashes[:place]
            break
        if hashed not in found and key not in delivered:
            for event in feed.events(page.items[index], files := NewFiles()):
                found[hashed] = Found(key, jsonio.dumps(event), tuple(files))
                record.size += len(found[hashed].event) + sum(len(file.content) for file in files)
    else:
        record.hashes += _alias_hashes(page)
    walk.add(record)
    return record, found


def _is_renamed(walk: Walk, page: Page, index: int) -> bool:
    """Whether an item whose key is new was seen under another."""
    if not page.aliases:
        return False
    if page.lists_keys and not walk.seen.has_aliases:
        # It knows items by their `id`, and passed over those with none.
        id = page.items[index].get("id")
        return id is None or walk.is_known(hash_of(id))
    return any(walk.is_known(hash_of(alias)) for alias in page.aliases[index])


def _check_size(walk: Walk) -> None:
    if walk.overlong:
        raise too_many(walk)
    if walk.size > STAGED_BYTES:
        raise Interrupted(Fail(f"The new items are past {STAGED_BYTES.describe('bytes')}."))


def too_many(walk: Walk) -> Interrupted:
    hint = "" if walk.order else _ORDER_HINT
    return Interrupted(Fail(f"The source lists more than {SEEN_IDS.describe('items')}.{hint}"))
