"""One search over the apps that an account has, and those that it could install."""

import re
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from apps.accounts.actors import Actor
from apps.integrations.directory.indexes import INDEXES, Copy, Entry
from apps.integrations.outlines import (
    Outline,
    built_in_outlines,
    installed_outlines,
    stem,
    words_in,
)
from apps.integrations.partners.sharing import apps_of_other_accounts
from apps.integrations.pieces.npm import read_name
from zapcore.errors import Invalid

MOST_LISTED = 60
MOST_INSTALLED = 24
# Among equal matches: what the account chose, what is ready, and then what was written by hand.
_KINDS = ("installed", "built_in", "own", "piece", "api")


class Match(NamedTuple):
    kind: str
    entry: Entry


class Found(NamedTuple):
    matches: list[Match]
    more: int  # that match too, and are not listed
    copies: dict[str, Copy]  # by the kind of their index


def search_directory(*, actor: Actor, text: str, fetch: bool) -> Found:
    """Without words, the indexes are left out. Without `fetch`, only their copies are read."""
    wanted = words_in(text)[:10]
    installed = installed_outlines(
        account_id=actor.account_id, text=text, among="apps", most=MOST_INSTALLED
    )
    others = apps_of_other_accounts(actor=actor).exclude(installed_in__contains=[actor.account_id])
    copies = {
        kind: index.read(account_id=actor.account_id) if fetch else index.kept()
        for kind, index in INDEXES.items()
        if wanted and index.url
    }
    sources = {
        "built_in": _entries(built_in_outlines()),
        "installed": _entries(installed.outlines),
        "own": [
            Entry(key, key, f"Private to your account {account}.")
            for key, account in others.values_list("key", "account__name")[:1000]
        ],
        **{kind: copy.entries for kind, copy in copies.items()},
    }
    starts = {each: _word_start(each) for each in map(stem, wanted)}
    ranked = sorted(
        (-score, _KINDS.index(kind), entry.name.casefold(), kind, entry)
        for kind, entries in sources.items()
        for entry in entries
        if (score := _score(wanted, starts, entry))
    )
    listed = [Match(*each[-2:]) for each in ranked[: MOST_LISTED if wanted else None]]
    if text.startswith(("@", "npm:")) and not listed:  # a package that no index has
        with suppress(Invalid):
            listed = [Match("piece", Entry(text, read_name(text)[0], "From npm, by its name."))]
    unread = max(0, installed.matching - MOST_INSTALLED)
    return Found(listed, len(ranked[len(listed) :]) + unread, copies)


def _entries(outlines: Iterable[Outline]) -> list[Entry]:
    return [Entry(each.key, each.name, each.description) for each in outlines]


def _word_start(letters: str) -> re.Pattern[str]:
    """It looks behind only once it has found them, which is many times quicker."""
    return re.compile(rf"{re.escape(letters)}(?<![^\W_].{{{len(letters)}}})")


def _score(wanted: list[str], starts: dict[str, re.Pattern[str]], entry: Entry) -> int:
    """0 unless each word is somewhere. `mail chimp` finds Mailchimp, and `drive` OneDrive."""
    id = entry.id.rpartition("/piece-")[2]
    text = f"{entry.name} {entry.name.replace(' ', '')} {id} {entry.description}".casefold()
    for letters in starts:
        if letters not in text:
            return 0
    name, key = "".join(words_in(entry.name)), "".join(words_in(id))
    if "".join(wanted) in (name, name.removesuffix("api"), key):
        return 100
    title = f"{entry.name} {id}".casefold()
    scores = [
        3 if start.search(title) else 2 if letters in name else bool(start.search(text))
        for letters, start in starts.items()
    ]
    return 1 + sum(scores) if all(scores) else 0
