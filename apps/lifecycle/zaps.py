"""A Zap's life: made, edited, turned on and off, paused, deleted.

The app is called outside any transaction: before the commit when the Zap gains a trigger, so that
a refusal changes nothing, and after it when the Zap loses one, so that the app cannot prevent it.
"""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from typing import Any
from uuid import UUID

from django.conf import settings
from django.db import transaction
from django.utils import timezone

from apps.accounts import audit
from apps.accounts.actors import Actor
from apps.accounts.models import STAFF_PREFIX, Notification
from apps.accounts.notifications import notify
from apps.accounts.text import storable
from apps.accounts.variables import get_vars
from apps.connections.lookup import require_usable
from apps.connections.models import Connection
from apps.connections.models import Status as ConnectionStatus
from apps.integrations.registry import get_app
from apps.lifecycle.needs import UnmetNeed, check_needs, require_uncalled, secure_needs
from apps.runs.guards.silence import expect_runs
from apps.runs.recovery.control import cancel_runs_of
from apps.runs.slot_keys import rekey_runs
from apps.runs.waits import pausing
from apps.triggers.activation import (
    changing_buttons,
    changing_trigger,
    check_trigger,
    start_trigger,
    stop_trigger,
)
from apps.triggers.hooks.samples import delete_samples
from apps.triggers.kinds import trigger_kind
from apps.triggers.polling.alerts import PAUSE_REASON as POLLING_REASON
from apps.zaps.claims import ClaimedZap, claim_zap, claiming_free
from apps.zaps.models import Status, Zap
from apps.zaps.plans import load_plan, plan_if_valid
from apps.zaps.renames import with_present_names
from apps.zaps.services import get_zap, lock_zap, save_change, set_pause_reasons
from apps.zaps.trigger_secrets import require_secrets, store_secrets
from apps.zaps.versions import (
    Checked,
    add_version,
    check_definition,
    get_version,
    has_stale_vars,
    with_vars,
)
from zapcore.errors import Conflict, Invalid, Problem, Refusal
from zapcore.flow.plan import Plan
from zapcore.formats.yamledit import rewrite
from zapcore.runtime.db import borrowed_connection, release_connection
from zapcore.runtime.memo import remembered, remembering
from zapcore.steps.approval import approvals_by_asker

VARS_CHANGED = "A var that its trigger reads was changed."
_MOST_TAGS, _LONGEST_TAG = 20, 50


def create_zap(
    *, actor: Actor, definition: object, source: str = "", tags: Collection[str] = ()
) -> Zap:
    checked = check_zap(actor=actor, definition=definition, source=source)
    zap = Zap(account_id=actor.account_id, revision=0, tags=list(tags))
    with transaction.atomic():
        add_version(zap, actor=actor, checked=checked)
    return zap


def duplicate_zap(*, actor: Actor, zap_id: UUID) -> Zap:
    """A draft with the current version's steps and tags, but neither its key nor its secrets."""
    zap = get_zap(actor=actor, zap_id=zap_id)
    definition = zap.version.read_definition()
    definition.pop("key", None)
    definition["name"] = f"{definition['name'][:193]} (copy)"
    source = zap.version.source and rewrite(zap.version.source, definition)
    return create_zap(actor=actor, definition=definition, source=source, tags=zap.tags)


@transaction.atomic
def tag_zap(*, actor: Actor, zap_id: UUID, tags: Collection[str]) -> Zap:
    zap = lock_zap(actor=actor, zap_id=zap_id)
    zap.tags = sorted({" ".join(storable(tag).lower().split()) for tag in tags} - {""})
    if len(zap.tags) > _MOST_TAGS or any(len(tag) > _LONGEST_TAG for tag in zap.tags):
        message = f"A Zap can have {_MOST_TAGS} tags, each of up to {_LONGEST_TAG} characters."
        raise Invalid(Problem("", message))
    save_change(zap, actor=actor, action="zap.tagged", tags=zap.tags)
    return zap


def check_zap(
    *,
    actor: Actor,
    definition: object,
    zap: Zap | None = None,
    source: str = "",
    coming: Collection[str] = (),
) -> Checked:
    """Every check that needs no call to the app. A Zap that is on must stay fit to be on.

    `coming` has the keys of the Zaps that are applied together, which have been looked up.
    """
    checked = check_definition(
        actor=actor, definition=definition, zap=zap, source=source, key_is_known=bool(coming)
    )
    check_trigger(checked.plan, checked.secrets)
    if zap and zap.is_on:
        require_secrets(checked.plan.trigger, list(checked.secrets))
        _require_connections(zap.account_id, *{*checked.connection_ids} - {*zap.connection_ids})
        check_needs(account_id=zap.account_id, plan=checked.plan, coming=coming)
    return checked


def edit_zap(*, actor: Actor, zap_id: UUID, definition: object, source: str = "") -> Zap:
    """Make a new version, which is live at once if the Zap is on."""
    with claim_zap(actor=actor, zap_id=zap_id) as claim:
        checked = check_zap(actor=actor, definition=definition, zap=claim.zap, source=source)
        old_trigger = claim.zap.trigger_app, claim.zap.trigger_event
        if claim.zap.is_on:
            with (
                changing_buttons(claim.zap, checked.plan),
                going_live(claim, checked) as go_live,
                borrowed_connection(),
                claim.locked() as zap,
            ):
                go_live(zap)
        else:
            with claim.locked() as zap:
                _require_key_unneeded(zap, checked)
                _add_next_version(zap, actor, checked)
        if (checked.plan.trigger.app, checked.plan.trigger.event) != old_trigger:
            delete_samples(zap_id=zap_id)
        return get_zap(actor=actor, zap_id=zap_id)


def _add_next_version(zap: Zap, actor: Actor, checked: Checked, reason: str = "") -> None:
    old_key = zap.concurrency_key
    add_version(zap, actor=actor, checked=checked, reason=reason)
    if zap.concurrency_key != old_key:
        rekey_runs(zap)


def _require_key_unneeded(zap: Zap, checked: Checked) -> None:
    if zap.key not in (None, checked.plan.key):
        require_uncalled(zap, by_id_too=False)


@contextmanager
def going_live(
    claim: ClaimedZap, checked: Checked, reason: str = ""
) -> Iterator[Callable[[Zap], None]]:
    """Primes or subscribes. Gives what makes the version current, to call on the locked Zap."""
    old_plan = plan_if_valid(claim.zap.version_id)
    old, new = old_plan.trigger if old_plan else None, checked.plan.trigger

    def go_live(zap: Zap) -> None:
        _require_key_unneeded(zap, checked)
        mended = _reasons_about_others(zap, checked.connection_ids)
        if old != new:
            mended.add(POLLING_REASON)
        set_pause_reasons(zap, [each for each in zap.pause_reasons if each not in mended])
        _add_next_version(zap, claim.actor, checked, reason)
        expect_runs(zap, checked.plan.expect_every, now=timezone.now(), afresh=False)
        secure_needs(zap, checked.plan)
        switch_trigger()
        pausing.release_runs(zap_id=zap.pk)

    release_connection()
    with changing_trigger(claim.zap, old, new) as switch_trigger:
        yield go_live


def _reasons_about_others(zap: Zap, connection_ids: list[UUID]) -> set[str]:
    """Its pauses for connections other than these."""
    reasons = {each for each in zap.pause_reasons if each.startswith(pausing.CONNECTION_REASON)}
    return reasons - set(map(pausing.connection_reason, connection_ids))


def restore_version(*, actor: Actor, zap_id: UUID, number: int) -> Zap:
    """Copy an earlier version as the newest, so that history only grows."""
    version = get_version(get_zap(actor=actor, zap_id=zap_id), number)
    definition, source, _ = with_present_names(version)
    return edit_zap(actor=actor, zap_id=zap_id, definition=definition, source=source)


def check_turn_on(*, actor: Actor, checked: Checked, coming: Collection[str] = ()) -> None:
    """Refuse now what `turn_on` would refuse without calling the app."""
    require_secrets(checked.plan.trigger, list(checked.secrets))
    _require_connections(actor.account_id, *checked.connection_ids)
    check_needs(account_id=actor.account_id, plan=checked.plan, coming=coming)


def turn_on(*, actor: Actor, zap_id: UUID) -> Zap:
    """Subscribe or prime. A Zap that is on already, even if paused, is left as it is."""
    with claim_zap(actor=actor, zap_id=zap_id) as claim:
        if claim.zap.is_on:
            return claim.zap
        require_usable(actor=actor, connection_ids=claim.zap.connection_ids)
        try:
            _start(_with_present_vars(claim))
            return _mark_on(claim)
        except Refusal as refusal:
            with claim.locked() as zap:
                zap.turn_on_error = storable(str(refusal))
                save_change(zap, actor=actor, action="zap.turn_on_failed")
            raise


def turn_on_together(*, actor: Actor, plans: dict[Zap, Plan]) -> None:
    """In a few statements, for those that are untouched drafts and need no call to an app.

    It changes their `status`. The others, and any that would be refused, are left for `turn_on`.
    """
    simple = [zap for zap, plan in plans.items() if zap.revision == 1 and _starts_alone(plan)]
    with transaction.atomic(), claiming_free(simple) as claimed, remembering():
        fresh = Zap.objects.filter(pk__in=claimed, status=Status.DRAFT, revision=1)
        locked = set(
            fresh.select_for_update(no_key=True).order_by("pk").values_list("pk", flat=True)
        )
        started, now = [], timezone.now()
        for zap in (each for each in simple if each.pk in locked):
            with suppress(Conflict):
                _require_connections(zap.account_id, *zap.connection_ids)
                secure_needs(zap, plan := plans[zap])
                trigger_kind(plan.trigger.app, plan.trigger.event).start(zap, plan.trigger)
                if plan.expect_every:
                    expect_runs(zap, plan.expect_every, now=now, afresh=True)
                zap.status = Status.ACTIVE
                started.append(zap.pk)
        fresh.filter(pk__in=started).update(status=Status.ACTIVE, revision=2, updated_at=now)
        audit.record_each(actor=actor, action="zap.turned_on", subjects=started)


def _starts_alone(plan: Plan) -> bool:
    is_ours = get_app(plan.trigger.app).triggers[plan.trigger.event].engine
    return is_ours and not approvals_by_asker(plan.steps)


def revalue(zap: Zap, vars: dict[str, Any]) -> Checked:
    checked = with_vars(zap, vars)
    check_trigger(checked.plan, checked.secrets)
    return checked


def _with_present_vars(claim: ClaimedZap) -> Zap:
    """While a Zap is not on, the vars that its trigger reads can go, or become unfit."""
    zap = claim.zap
    vars = get_vars(account_id=zap.account_id) if zap.version.trigger_values else {}
    if has_stale_vars(zap.version, vars):
        checked = revalue(zap, vars)
        with claim.locked() as locked:
            add_version(locked, actor=claim.actor, checked=checked, reason=VARS_CHANGED)
        zap.refresh_from_db()
    return zap


def _mark_on(claim: ClaimedZap) -> Zap:
    plan = load_plan(claim.zap.version_id)
    try:
        with claim.locked() as zap:
            secure_needs(zap, plan)
            zap.status, zap.turn_on_error, zap.off_reason = Status.ACTIVE, "", ""
            save_change(zap, actor=claim.actor, action="zap.turned_on")
            expect_runs(zap, plan.expect_every, now=timezone.now(), afresh=True)
            pausing.release_runs(zap_id=zap.pk)
    except UnmetNeed:  # it was removed while the app was being called
        release_connection()
        stop_trigger(claim.zap)
        raise
    return zap


def _start(zap: Zap) -> None:
    plan = load_plan(zap.version_id)
    require_secrets(plan.trigger, zap.secret_fields)
    _require_connections(zap.account_id, *zap.connection_ids)
    check_needs(account_id=zap.account_id, plan=plan)
    release_connection()
    start_trigger(zap, plan)


@remembered
def _require_connections(account_id: int, *ids: UUID) -> None:
    rows = Connection.objects.filter(account_id=account_id, pk__in=ids, disconnecting_since=None)
    for connection in rows:
        if connection.status != ConnectionStatus.ACTIVE:
            raise Conflict(
                f"The Zap cannot be on while its connection {connection.name!r} is "
                f"{connection.status}. Connect it first."
            )
    if len(rows) < len(ids):
        raise Conflict("A connection of the Zap was disconnected. Save the Zap with another.")


def turn_off(*, actor: Actor, zap_id: UUID) -> Zap:
    """Stop the trigger, and hold the unfinished runs until the Zap is on again."""
    with claim_zap(actor=actor, zap_id=zap_id) as claim:
        return turn_off_claimed(claim)


def turn_off_claimed(claim: ClaimedZap, *, why: str = "") -> Zap:
    """`why` is for a Zap that stops as the result of something else. Its owners are told."""
    with claim.locked() as zap:
        if zap.status != Status.OFF:
            zap.status, zap.pause_reasons, zap.off_reason = Status.OFF, [], why
            save_change(
                zap, actor=claim.actor, action="zap.turned_off", reason=why or "By request."
            )
            if why:
                advice = (
                    "Until it is mended and turned on again, it takes no events and its "
                    "unfinished runs are held."
                )
                _tell_owners(zap, "zap_turned_off", "was turned off", f"{why} {advice}")
            pausing.hold_runs(zap_id=zap.pk)
    release_connection()
    stop_trigger(zap)
    return zap


def _tell_owners(zap: Zap, kind: str, what: str, body: str) -> None:
    notify(
        account_id=zap.account_id,
        kind=kind,
        title=f"{zap.name} {what}",
        body=body,
        link=f"{settings.ZAPCORE_URL}/zaps/{zap.pk}",
        zap_id=zap.pk,
    )


def delete_zap(*, actor: Actor, zap_id: UUID, even_if_called: bool = False) -> None:
    """End the Zap, its unfinished runs and its secrets. History stays, and the key is free."""
    with claim_zap(actor=actor, zap_id=zap_id) as claim:
        with claim.locked() as zap:
            if not even_if_called:
                require_uncalled(zap, by_id_too=True)
            zap.status, zap.pause_reasons = Status.DELETED, []
            store_secrets(zap, {})
            save_change(zap, actor=actor, action="zap.deleted")
            cancel_runs_of(actor=actor, zap_id=zap_id)
        release_connection()
        stop_trigger(zap)


@transaction.atomic
def pause(*, actor: Actor, zap_id: UUID) -> Zap:
    zap = _lock_live(actor, zap_id)
    by_staff = actor.name.startswith(STAFF_PREFIX)
    reason = "support" if by_staff else "owner"
    if pausing.pause_zap(zap_id=zap_id, reason=reason, actor=actor) and by_staff:
        body = (
            f"{actor.name.removeprefix(STAFF_PREFIX)} paused it. Events are kept, and their runs "
            "are held until it is resumed."
        )
        _tell_owners(zap, Notification.Kind.ZAP_PAUSED, "was paused by support staff", body)
    return get_zap(actor=actor, zap_id=zap_id)


@transaction.atomic
def resume(*, actor: Actor, zap_id: UUID) -> Zap:
    """Clear every reason but a broken connection that it uses, which only reconnecting clears."""
    zap = _lock_live(actor, zap_id)
    if zap.pause_reasons and (plan := plan_if_valid(zap.version_id)):
        secure_needs(zap, plan)
    lasting = set(map(pausing.connection_reason, zap.connection_ids))
    broken = Connection.objects.filter(pk__in=zap.connection_ids, status=ConnectionStatus.BROKEN)
    if zap.pause_reasons and lasting.issuperset(zap.pause_reasons) and (cause := broken.first()):
        raise Conflict(
            f"The connection {cause.name!r} is broken. "
            "Reconnect it, or save the Zap with another, and the Zap resumes by itself."
        )
    for reason in zap.pause_reasons:
        if reason not in lasting:
            pausing.resume_zap(zap_id=zap_id, reason=reason, actor=actor)
    return get_zap(actor=actor, zap_id=zap_id)


def _lock_live(actor: Actor, zap_id: UUID) -> Zap:
    zap = lock_zap(actor=actor, zap_id=zap_id)
    if not zap.is_on:
        raise Conflict(f"The Zap is not on: its status is {zap.status}. Turn it on first.")
    return zap
