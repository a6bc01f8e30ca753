"""The sweep: renews, finishes unsubscribing, and mends what a crash or a new URL left behind.

Each subscription is due hourly. It takes a job in the heavy lane only if its app must be called, or
if its Zap, its trigger's manifest or our URL has changed since the last job.

A failed renewal is retried from 10 seconds up to an hour apart.
"""

from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime, timedelta
from functools import cache
from typing import NamedTuple
from uuid import UUID

from django.conf import settings
from django.db import transaction
from django.db.models import OuterRef, Subquery
from django.db.models.functions import Least

from apps.accounts.actors import Actor
from apps.accounts.text import storable
from apps.integrations.library import app_keys
from apps.integrations.partners.listings import listing_of
from apps.integrations.registry import get_app
from apps.runs.faults import sparing_others
from apps.runs.heavy.sending import heavy_job, send_jobs
from apps.triggers.hooks.addresses import hook_url
from apps.triggers.models import PollState, Subscription
from apps.triggers.polling import prepare_polling
from apps.triggers.subscriptions import buttons, services
from apps.triggers.subscriptions.modes import choose_mode
from apps.triggers.subscriptions.outages import make_up_for_gap
from apps.triggers.subscriptions.records import digest, hook_of, open_record, source_of
from apps.zaps.claims import claim_zap
from apps.zaps.models import ON, Status, Zap
from apps.zaps.plans import load_plan
from zapcore.errors import Conflict, NotFound, Refusal
from zapcore.runtime.db import borrowed_connection

State = Subscription.State

_BATCH = 100
_BATCHES_A_SWEEP = 50
_LEASE = timedelta(minutes=5)


class _Due(NamedTuple):
    id: UUID
    account_id: int
    app: str
    event: str
    state: str
    renews_at: datetime | None
    checked_for: str
    version_id: int | None  # of its Zap, if that is on


def tend_subscriptions(*, now: datetime) -> None:
    for _ in range(_BATCHES_A_SWEEP):
        with borrowed_connection(), transaction.atomic():
            due = _lock_due(now)
            settled = _settled(due, now)
            _check_later(settled, now)
            leased = {each.id: each.account_id for each in due if each.id not in settled}
            Subscription.objects.filter(pk__in=leased).update(due_at=now + _LEASE)
        send_jobs(_tend_alone, [(account_id, (id.hex, now)) for id, account_id in leased.items()])
        if len(due) < _BATCH:
            return


def _lock_due(now: datetime) -> list[_Due]:
    zap = Zap.objects.filter(pk=OuterRef("zap"), status__in=ON)
    rows = Subscription.objects.filter(due_at__lte=now).select_for_update(skip_locked=True)
    rows = rows.annotate(version_id=Subquery(zap.values("version_id"))).order_by("due_at")
    return list(map(_Due._make, rows.values_list(*_Due._fields)[:_BATCH]))


def _settled(due: list[_Due], now: datetime) -> set[UUID]:
    """Those for which a job would find all as the last one did."""
    terms_of = cache(trigger_terms)
    return {
        each.id
        for each in due
        if each.checked_for
        and each.state == State.ACTIVE
        and not (each.renews_at and each.renews_at <= now)
        and each.checked_for == f"{each.version_id} {terms_of(each.app, each.event)}"
    }


def trigger_terms(app: str, event: str) -> str:
    """A digest of our URL and the trigger. A partner's manifest may be too large to load here."""
    trigger: object = None  # if it has gone, the job says so
    with suppress(NotFound):
        if app in app_keys():
            trigger = get_app(app).triggers.get(event)
        else:
            listing = listing_of(app)
            trigger = (listing.stable, listing.candidate, listing.percent, listing.offered)
    return digest(settings.ZAPCORE_URL, trigger)[:16]


def _check_later(ids: Iterable[UUID], now: datetime, **changes: str) -> None:
    Subscription.objects.filter(pk__in=ids, state=State.ACTIVE).update(
        due_at=Least("renews_at", now + services.CHECK_EVERY), **changes
    )


@heavy_job
def _tend_alone(job: tuple[str, datetime]) -> None:
    """It may compile a Zap and read a whole list. After a fault it is due when its lease ends."""
    subscription_id, now = job
    with borrowed_connection():
        for subscription in Subscription.objects.filter(pk=subscription_id).select_related("zap"):
            with sparing_others("keep up the hook", zap_id=subscription.zap_id):
                _tend(subscription, now)


def _tend(subscription: Subscription, now: datetime) -> None:
    if subscription.state == State.ENDING:
        services.unsubscribe(subscription=subscription, now=now)
    elif subscription.for_buttons:
        _tend_buttons(subscription, now)
    elif not _is_wanted(subscription, subscription.zap):
        _replace(subscription, now)
    else:
        _keep_up(subscription, now)
        _begin_missing_polls(subscription)


def _tend_buttons(subscription: Subscription, now: datetime) -> None:
    is_active = subscription.state == State.ACTIVE
    if is_active and subscription.source in buttons.wanted_sources(subscription.zap):
        services.recheck(subscription=subscription, now=now)
    elif subscription.zap.status == Status.DELETED:
        services.end_subscriptions(zap_id=subscription.zap_id, now=now)
    else:
        actor = Actor.system(subscription.account_id)
        with suppress(Conflict), claim_zap(actor=actor, zap_id=subscription.zap_id) as claim:
            buttons.drop_unwanted_buttons(claim.zap, now=now)


def _keep_up(subscription: Subscription, now: datetime) -> None:
    if subscription.shared_id:
        services.recheck(subscription=subscription, now=now)
    elif subscription.renews_at and subscription.renews_at <= now:
        services.renew(subscription=subscription, now=now)
    else:
        terms = (
            f"{subscription.zap.version_id} {trigger_terms(subscription.app, subscription.event)}"
        )
        _check_later(
            [subscription.pk], now, checked_for="" if _lacks_polls(subscription) else terms
        )


def _lacks_polls(subscription: Subscription) -> bool:
    can_poll = get_app(subscription.app).triggers[subscription.event].poll is not None
    return can_poll and not PollState.objects.filter(zap=subscription.zap_id).exists()


def _begin_missing_polls(subscription: Subscription) -> None:
    """For a Zap that was turned on while its list could not be read, or before it had one."""
    if not _lacks_polls(subscription):
        return
    actor = Actor.system(subscription.account_id)
    with suppress(Refusal), claim_zap(actor=actor, zap_id=subscription.zap_id) as claim:
        trigger = load_plan(claim.zap.version_id).trigger
        mode = choose_mode(subscription.account_id, trigger)
        if claim.zap.is_on and mode.polls and _lacks_polls(subscription):
            begin = prepare_polling(claim.zap, trigger, backup=mode.backup, interval=mode.interval)
            with claim.locked():
                begin()


def _is_wanted(subscription: Subscription, zap: Zap) -> bool:
    return (
        zap.is_on
        and subscription.state == State.ACTIVE
        and subscription.source == source_of(load_plan(zap.version_id).trigger)
        and (
            hook_of(subscription).subscribe is None
            or subscription.shared_id is not None
            or open_record(subscription).values["url"] == hook_url(zap.pk, subscription.pk.hex)
        )
    )


def _replace(subscription: Subscription, now: datetime) -> None:
    if subscription.zap.status == Status.DELETED:
        services.end_subscriptions(zap_id=subscription.zap_id, now=now)
        return
    try:
        actor = Actor.system(subscription.account_id)
        with claim_zap(actor=actor, zap_id=subscription.zap_id) as claim:
            wanted = _wanted_subscription(claim.zap, now)
            keep = wanted.pk if wanted else None
            services.end_trigger_subscriptions(zap_id=claim.zap.pk, keep=keep, now=now)
    except Conflict:  # its owner is changing it now
        return
    except Refusal as refusal:
        Subscription.objects.filter(pk=subscription.pk).update(error=storable(str(refusal)))


def _wanted_subscription(zap: Zap, now: datetime) -> Subscription | None:
    for each in services.of_triggers().filter(zap=zap):
        if _is_wanted(each, zap):
            return each
    trigger = load_plan(zap.version_id).trigger
    if zap.is_on and choose_mode(zap.account_id, trigger).listens:
        made = services.subscribe(zap=zap, trigger=trigger, now=now)
        cause = "Its subscription had to be made again"
        make_up_for_gap(Subscription.objects.filter(pk=made.pk), cause=cause, now=now)
        return made
    return None
