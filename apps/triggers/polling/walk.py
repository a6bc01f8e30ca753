"""A walk down a source's pages: what they have listed, and when it may stop.

A newest-first list is read until a page ends in three known ids. If items that stood above those
are absent it is read a few pages more, because a bulk edit may have lifted old items over a new
one. A deletion between two fetches can hide an item, so after a walk that found items on several
pages the next reads as deep again, and priming reads a list of several pages twice.

A stored walk goes on by reading its last page again. If that no longer joins on, it starts from the
top at its next due time. A deep reread keeps its place at a rate limit or after one poll's share of
pages, and lets the new items fire. The first poll reads what priming had no time for of a last-
changed-first list. An app's cursor is sent and the seen set sifts the answer; an expired one is
dropped, and the list is read without it.
"""

from collections.abc import Iterable
from typing import Any, Literal

from msgspec import Struct

from apps.integrations.manifest.triggers import NEW_AT_TOP, Order
from apps.integrations.runtime.paging import REPEATED_CURSOR, REPEATED_PAGE
from apps.triggers.polling.ordering import Trend
from apps.triggers.polling.seen import SEEN_IDS, Bookmark, Hash, SeenSet
from zapcore.formats import jsonio
from zapcore.outcomes import Fail, Interrupted
from zapcore.runtime.limits import MB, Limit

# New items past this many bytes are left unseen, for the next walk.
WALK_BYTES = Limit("ZAPCORE_MAX_WALK_BYTES", 256 * MB)
PRIMED_IDS = Limit("ZAPCORE_MAX_PRIMED_IDS", 10_000)

# An edit moves an old item to the top, so one known item proves nothing about those below it.
KNOWN_TAIL = 3
# A source that ignores its page parameter never ends. One repeat can be chance: a shift by a page.
_SAME_PAGES = 3


class PageRecord(Struct, array_like=True):
    """What a walk keeps of one page. It is stored by position, so new fields go last."""

    token: Any  # what fetched it; None for the first
    next: Any
    hashes: list[Hash]
    cursor: Any = None
    idless: int = 0  # how many of its items have no id
    size: int = 0  # bytes of its new items
    unchanged: bool | None = None  # under new credentials: how it compares with the fingerprints
    sort_keys: dict[str, list[float]] = {}  # while the list's order is unknown
    fingerprints: dict[int, int] = {}  # of the first page and the last
    edits_fire: bool = False
    version_ids: list[tuple[Hash, Hash]] = []  # as in the seen set
    doubt: str = ""
    is_bookmarked: bool = False  # the walk came to it by the bookmark
    missed: str = ""


class Walk:
    """Adding the same pages again rebuilds it, which is how a staged walk resumes."""

    def __init__(
        self, seen: SeenSet, order: Order | None, *, windowed: bool = False, depth: int = 0
    ) -> None:
        """`windowed`: a cursor narrows the list, so what it leaves out may still exist.

        `depth`: it reads this many items, known or not, for any that have joined or changed.
        """
        self.bookmark = seen.bookmark  # until it has gone there; at the end, for the next walk
        self._depth = min(max(depth, seen.bookmark.depth if seen.bookmark else 0), int(SEEN_IDS))
        self.top_count = 0  # the items down to where a walk with no depth ends
        self.may_stop = False  # it reads on only for its depth
        self._known_passed = 0
        self.seen = seen
        self.order = order or seen.order
        self.windowed = windowed
        # Priming stopped short, so the list has old items below those that are known.
        self.has_unread_tail = seen.partial and not windowed
        self.pages: list[PageRecord] = []
        self.listed: dict[Hash, None] = {}
        self.size = 0
        self.cursor: Any = None
        # Why there is no more to read: the list's end, only old items below, or WALK_BYTES.
        self.end: Literal["bottom", "known", "full"] | None = None
        self._ranks = dict(zip(seen.hashes, range(len(seen.hashes)), strict=True))
        self._trend = Trend()
        self._tokens: set[bytes] = set()
        self._known_pages = 0

    @property
    def newest_first(self) -> bool:
        return self.order in NEW_AT_TOP

    @property
    def overlong(self) -> bool:
        return len(self.listed) > SEEN_IDS or len(self.pages) > SEEN_IDS // 5

    @property
    def idless(self) -> int:
        return sum({jsonio.dumps(page.token): page.idless for page in self.pages}.values())

    @property
    def version_ids(self) -> dict[Hash, Hash]:
        return {version: id for page in self.pages for version, id in page.version_ids}

    @property
    def fingerprints(self) -> dict[int, int]:
        """The last page may be empty, which leaves only the first."""
        return self.pages[0].fingerprints | self.pages[-1].fingerprints

    def is_full(self, more: int = 0) -> bool:
        """With the newest first, it must read on however much it has, to fire the oldest first."""
        return not self.newest_first and self.size + more > WALK_BYTES

    def is_known(self, item: Hash) -> bool:
        return item in self._ranks

    def is_fresh(self, item: Hash) -> bool:
        return item not in self._ranks and item not in self.listed

    def is_in_unread_tail(self) -> bool:
        """Whether the next page lies below all that is known. Edits may have lifted a few."""
        known = self.seen.hashes
        return (
            self.has_unread_tail
            and len(self.listed) > len(known) / 2
            and all(item in self.listed for item in known[-KNOWN_TAIL:])
        )

    def overlaps(self, hashes: list[Hash]) -> bool:
        """Whether the last page, read again as these, still joins on to what has been read."""
        last = self.pages[-1]
        return last.token is None or not last.hashes or any(h in self.listed for h in hashes)

    def add(self, page: PageRecord) -> None:
        if page.is_bookmarked and self.bookmark:
            self.listed |= dict.fromkeys(self.seen.hashes[: self.bookmark.passed])
            self.bookmark = None
        advanced = bool(page.hashes) and page.hashes[-1] not in self.listed
        self._trend.add(page.hashes, page.sort_keys, self.listed)
        for item in page.hashes:  # items added above push others down: the later place is right
            self.listed.pop(item, None)
            self.listed[item] = None
        self.pages.append(page)
        self.size += page.size
        if page.cursor is not None:
            self.cursor = page.cursor
        self._tokens.add(jsonio.dumps(page.token))
        if self.is_full():
            self.end = "full"
        elif page.next is None or self._repeats_last_page(page):
            self.end = "bottom"
        if self.end == "bottom" or (not self.end and len(self.listed) >= PRIMED_IDS):
            self.decide_order()
        if (
            self.top_count
        ):  # below the last known item of a list that was primed in part, all is old
            self.may_stop = not self.has_unread_tail or any(map(self.is_known, page.hashes[-1:]))
        elif self.newest_first and advanced and self._is_all_old_below(page.hashes):
            self.may_stop, self.top_count = True, len(self.listed)
        ranks = [self._ranks[item] for item in page.hashes if item in self._ranks]
        self._known_passed = min(ranks, default=self._known_passed) + len(page.hashes)
        if not self.end and self.top_count and self._is_deep_enough():
            self.end = "known"
        if self.end or (self.bookmark and len(self.listed) >= self.bookmark.passed):
            self.bookmark = None

    def _is_deep_enough(self) -> bool:
        is_in_tail = self.has_unread_tail and self._known_passed >= len(self.seen.hashes)
        return is_in_tail or self.overlong or (self.may_stop and len(self.listed) >= self._depth)

    def leave_the_rest(self) -> None:
        """Ends a walk that may stop, so that what it found can fire. The next one goes on."""
        self.end = "known"
        if self.bookmark:
            self.bookmark = self.bookmark._replace(depth=self._depth)
        elif not self.windowed:  # the next walk has another cursor
            self.bookmark = Bookmark(self.pages[-1].next, len(self.listed), self._depth)

    def decide_order(self) -> None:
        self.order = self.order or self._trend.order(edits_fire=self.pages[0].edits_fire)

    def _repeats_last_page(self, page: PageRecord) -> bool:
        """Some sources do that past their end. Any other circle leaves items unread, and fails."""
        recent = self.pages[-_SAME_PAGES:]
        same = {jsonio.dumps(each.token) for each in recent if each.hashes == page.hashes}
        if jsonio.dumps(page.next) in self._tokens:
            raise Interrupted(Fail(REPEATED_CURSOR))
        is_repeated = bool(page.hashes) and len(same) == _SAME_PAGES
        if is_repeated and page.hashes == self.pages[0].hashes:
            raise Interrupted(Fail(REPEATED_PAGE))
        return is_repeated

    def _is_all_old_below(self, hashes: list[Hash]) -> bool:
        if self.has_unread_tail:
            if self.overlong:
                return True
            if self.seen.needs_its_tail(self.order):
                return False
        elif self.seen.doubted:  # another user's list may differ anywhere
            return False
        ranks = [self._ranks.get(item, -1) for item in hashes[-KNOWN_TAIL:]]
        if min(ranks) < self.seen.unsettled:
            self._known_pages = 0
            return False
        self._known_pages += 1
        # Items that used to stand above are either deleted, or further down because a bulk edit
        # lifted this page over them. Each doubling of their number earns one more page.
        absent = sum(item not in self.listed for item in self.seen.hashes[: max(ranks)])
        return self._known_pages > absent.bit_length()

    def by_age(self, items: Iterable[Hash]) -> list[Hash]:
        """Listed items, newest first as far as can be told."""
        listed = list(items)
        return listed if self._newest_is_first(listed) else listed[::-1]

    def _newest_is_first(self, listed: list[Hash]) -> bool:
        if self.order:
            return self.newest_first
        is_known = [item in self._ranks for item in listed]
        if is_known and is_known[0] != is_known[-1] and not self.has_unread_tail:
            return is_known[-1]
        return self._trend.newest_is_first() is not False
