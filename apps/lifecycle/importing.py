"""Saving the Zaps of an import. All are off."""

from collections.abc import Collection
from typing import Any

from django.db import transaction

from apps.accounts.actors import Actor
from apps.lifecycle.zaps import check_zap
from apps.zaps.drafts import add_first_drafts
from apps.zaps.models import Zap
from apps.zaps.services import zaps_of
from apps.zaps.versions import Checked, add_first_versions
from zapcore.errors import Invalid, Refusal
from zapcore.formats.yamlio import dump_document
from zapcore.runtime.memo import remembering

_TAGS = ["zapier"]
_UNPUBLISHED = "Whoever imported this Zap has it as a draft, which they have yet to publish."

type Outcome = tuple[Zap | None, str]  # with saved, draft or skipped; or None, and the reason


def import_zaps(*, actor: Actor, definitions: list[dict[str, Any]]) -> list[Outcome]:
    """One that cannot be saved yet, as when it lacks a connection, becomes the member's draft.

    A Zap that has its key already is left alone, so the same export can be imported again.
    """
    keys = [definition["key"] for definition in definitions]
    present = zaps_of(account_id=actor.account_id).filter(key__in=keys)
    outcomes: dict[str | None, Outcome] = {zap.key: (zap, "skipped") for zap in present}
    new, drafts = dict[Zap, Checked](), dict[Zap, str]()
    with remembering():
        for definition in definitions:
            if (key := definition["key"]) in outcomes:
                continue
            zap = Zap(account_id=actor.account_id, tags=list(_TAGS))
            try:
                new[zap], draft = _checked(actor, definition, keys)
            except Refusal as refusal:
                outcomes[key] = None, str(refusal)
            else:
                outcomes[key] = zap, "draft" if draft else "saved"
                drafts |= {zap: draft} if draft else {}
    try:
        with transaction.atomic():
            add_first_versions(new, actor=actor)
            add_first_drafts(actor=actor, texts=drafts)
    except Refusal as refusal:
        outcomes |= {checked.plan.key: (None, str(refusal)) for checked in new.values()}
    return [outcomes[key] for key in keys]


def _checked(
    actor: Actor, definition: dict[str, Any], keys: Collection[str]
) -> tuple[Checked, str]:
    """Its first version and, if that only stands in for it, the text of its draft."""
    text = dump_document(definition)
    try:
        return check_zap(actor=actor, definition=definition, source=text, coming=keys), ""
    except Invalid:
        placeholder = definition | {
            "trigger": {"app": "webhook", "event": "catch"},
            "steps": [{"id": "publish", "todo": {"reason": _UNPUBLISHED}}],
        }
        return check_zap(actor=actor, definition=placeholder, coming=keys), text
