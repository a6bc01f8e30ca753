"""A member's draft of a Zap: text that may be incomplete, its undo, and what its tests gave."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Any
from uuid import UUID

import msgspec
from django.db import transaction

from apps.accounts.actors import Actor
from apps.accounts.models import Role
from apps.accounts.text import storable
from apps.connections.vault import sealing
from apps.zaps.models import Draft, Zap
from apps.zaps.versions import DEFINITION_BYTES
from zapcore.errors import NotFound, TooLarge
from zapcore.formats.floats import encode_json, json_decoder
from zapcore.formats.yamlio import dump_document

_MOST_UNDONE = 100
_UNDO_CHARACTERS = 2_000_000


class Sample(msgspec.Struct):
    source: str  # given, poll, history, hook or example
    trigger: Any
    request: dict[str, Any] | None = None


class Tested(msgspec.Struct):
    trigger: str = ""  # the one that gave the samples, which go when it changes
    fetched: list[Sample] = []
    chosen: Sample | None = None  # else the newest is used
    outputs: dict[str, Any] = {}  # by step id


class Work(msgspec.Struct):
    """What a draft holds."""

    text: str | None = None  # None while it has no changes, and so follows the current version
    name: str = ""
    base: int = 0  # the version that the changes began from
    undo: list[str] = []
    redo: list[str] = []
    typing: str = ""  # the field that was changed last, whose next change joins that one
    requests: list[str] = []  # the latest, so that one that is sent again is done once
    made_from: tuple[str, str] = ("", "")  # the form last changed, and the digest that it came to
    tested: Tested = msgspec.field(default_factory=Tested)

    def text_on(self, zap: Zap) -> str:
        return published_text(zap) if self.text is None else self.text

    def write(self, zap: Zap, text: str, typing: str = "") -> None:
        if len(text.encode()) > 2 * DEFINITION_BYTES:
            raise TooLarge(f"The text is over twice {DEFINITION_BYTES.describe('bytes')}.")
        if text == (before := self.text_on(zap)):
            return
        if not typing or typing != self.typing:
            self.undo = [*self.undo, before][-_MOST_UNDONE:]
            while len(self.undo) > 1 and sum(map(len, self.undo)) > _UNDO_CHARACTERS:
                del self.undo[0]
        self.redo = []
        self._show(zap, text, typing)

    def step(self, zap: Zap, *, back: bool) -> None:
        """Undo, or redo."""
        source, target = (self.undo, self.redo) if back else (self.redo, self.undo)
        if source:
            target.append(self.text_on(zap))
            self._show(zap, source.pop(), "")

    def _show(self, zap: Zap, text: str, typing: str) -> None:
        if self.text is None:
            self.base = zap.version.number
        self.text, self.typing = None if text == published_text(zap) else text, typing


_decode_work = json_decoder(Work)


def published_text(zap: Zap) -> str:
    return zap.version.source or _as_yaml(bytes(zap.version.definition))


@lru_cache(maxsize=2)  # every request of the editor wants it, and an edit several times
def _as_yaml(definition: bytes) -> str:
    return dump_document(msgspec.json.decode(definition))


def get_drafted_zap(*, actor: Actor, zap_id: UUID) -> Zap:
    """Even one that is deleted, since a member may have been editing it at the time."""
    zaps = Zap.objects.filter(account_id=actor.account_id, pk=zap_id).select_related("version")
    if (zap := zaps.first()) is None:
        raise NotFound("There is no such Zap.")
    return zap


def read_draft(*, actor: Actor, zap_id: UUID) -> Work:
    assert actor.member_id
    draft = Draft.objects.filter(member_id=actor.member_id, zap_id=zap_id).first()
    return _opened(draft) if draft else Work()


@contextmanager
def changing_draft(*, actor: Actor, zap: Zap) -> Iterator[Work]:
    """The draft is locked meanwhile, so call no app."""
    actor.require(Role.EDITOR)
    assert actor.member_id
    with transaction.atomic():
        draft, _ = Draft.objects.select_for_update().get_or_create(
            account_id=zap.account_id, member_id=actor.member_id, zap=zap
        )
        yield (work := _opened(draft))
        _store(draft, work)


def add_first_drafts(*, actor: Actor, texts: dict[Zap, str]) -> None:
    """Of Zaps that the caller's transaction has made."""
    assert actor.member_id
    drafts = []
    for zap, text in texts.items():
        drafts.append(draft := Draft(account_id=zap.account_id, member_id=actor.member_id, zap=zap))
        _seal(draft, Work(text=text, name=zap.name, base=zap.version.number))
    Draft.objects.bulk_create(drafts)


def changing_drafts(**which: object) -> Iterator[tuple[UUID, Work]]:
    """Every member's, each with its Zap's id. The caller has a transaction, and reads them all."""
    drafts = Draft.objects.filter(**which).select_for_update().order_by("pk")
    for draft in drafts.iterator(chunk_size=10):
        before = encode_json(work := _opened(draft))
        yield draft.zap_id, work
        if encode_json(work) != before:
            _store(draft, work)


@transaction.atomic
def forget_tests(*, zap_id: UUID) -> None:
    for _, work in changing_drafts(zap_id=zap_id):
        work.tested = Tested()


def _opened(draft: Draft) -> Work:
    return _decode_work(zlib.decompress(sealing.unseal_row(draft))) if draft.sealed else Work()


def _store(draft: Draft, work: Work) -> None:
    _seal(draft, work)
    draft.save()


def _seal(draft: Draft, work: Work) -> None:
    draft.name = None if work.text is None else storable(work.name[:200])
    draft.sealed = sealing.seal_for(draft, zlib.compress(encode_json(work), 1))
