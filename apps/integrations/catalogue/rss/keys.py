"""What an entry is known by. Feeds change their guids, repeat them, or have none."""

import re
from collections import Counter
from hashlib import blake2b
from typing import Any, NamedTuple

_ADDRESS = re.compile(r"https?://[^\s\"'<>]*+")
_INCIDENTAL = re.compile(r"\Ahttps?://(?:www\.)?|[?&]utm_\w++=[^&#]*+")


class Entry(NamedTuple):
    item: dict[str, Any]
    guid: str
    link: str  # as the feed wrote it, so that a redirect changes nothing
    date: str  # of its publication, never of an edit


def with_keys(entries: list[Entry]) -> list[dict[str, Any]]:
    """Each item with its `keys`, the main one first. An entry is old if any of them was seen."""
    guids = Counter(entry.guid for entry in entries)
    entries = [entry._replace(link=_INCIDENTAL.sub("", entry.link)) for entry in entries]
    links = Counter(entry.link for entry in entries)
    contents = [_content(entry) for entry in entries]
    wordings = [_wording(entry) for entry in entries]
    copies = Counter(contents + wordings)
    for entry, content, wording in zip(entries, contents, wordings, strict=True):
        # A link tells entries apart only in a feed that shows it by having several.
        has_own_link = entry.link and links[entry.link] == 1 and len(entries) > 1
        if entry.guid and guids[entry.guid] == 1:
            keys = [entry.guid]
        elif has_own_link:
            keys = [entry.link]
        else:
            keys = [_digest(entry.guid, content)]
        keys += [each for each in (content, wording) if each and copies[each] == 1]
        if has_own_link:  # a page that is announced again has both a new title and a new date
            keys += [
                _digest(entry.link, part) for part in (entry.item["title"], entry.date) if part
            ]
        entry.item["keys"] = keys
    return [entry.item for entry in entries]


def _content(entry: Entry) -> str:
    item = entry.item
    files = (file["url"] for file in item["enclosures"])
    text = (
        entry.date if entry.date and item["title"] else item["content"] + (item["published"] or "")
    )
    parts = [entry.link, item["title"], text, *files]
    return _digest(*parts) if any(parts) else ""


def _wording(entry: Entry) -> str:
    """What stays when a site moves, and all its guids and links change together."""
    title, text = entry.item["title"], _ADDRESS.sub("", entry.item["content"])
    return _digest("wording", title, entry.date, text) if title and entry.date else ""


def _digest(*parts: str) -> str:
    return blake2b(repr(parts).encode(), digest_size=16).hexdigest()
