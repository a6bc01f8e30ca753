"""Pauses a Zap that feeds itself."""

from uuid import UUID, uuid5

from django.conf import settings
from django.db import transaction

from apps.accounts.actors import Actor
from apps.accounts.models import Notification
from apps.accounts.notifications import notify
from apps.runs.guards.lineage import LONGEST, mark_of
from apps.runs.models import LoopPauses
from apps.runs.waits.pausing import pause_zap
from apps.zaps.models import Zap
from zapcore.runtime.db import borrowed_connection
from zapcore.runtime.limits import Limit

LAPS = Limit("ZAPCORE_MAX_LOOP_LAPS", 5)
REASON = "loop"


def check_lineage(
    *, account_id: int, zap_id: UUID, lineage: tuple[str, ...]
) -> tuple[str, ...] | None:
    """The lineage that a run of this Zap goes on with, or None if it is paused as a loop."""
    laps = lineage.count(mark_of(zap_id))
    if not laps:
        return lineage
    # A ring of many Zaps would outgrow the lineage before it had made its laps.
    too_many = laps >= LAPS or len(lineage) >= LONGEST // 2
    with borrowed_connection(), transaction.atomic():
        zaps = Zap.objects.select_for_update(no_key=True) if too_many else Zap.objects
        zap = zaps.get(pk=zap_id)
        if REASON in zap.pause_reasons:
            return None
        pauses = LoopPauses.objects.filter(zap_id=zap_id).first()
        # Laps from before the latest pause are forgiven, once: this mark says that they were.
        if pauses and (forgiven := mark_of(uuid5(zap_id, str(pauses.count)))) not in lineage:
            return (*dict.fromkeys(lineage), forgiven)
        if not too_many:
            return lineage
        _pause(zap, pauses or LoopPauses(zap_id=zap_id, account_id=account_id), lineage)
        return None


def pause_loop(*, zap_id: UUID, lineage: tuple[str, ...]) -> None:
    with borrowed_connection(), transaction.atomic():
        if zap := Zap.objects.select_for_update(no_key=True).filter(pk=zap_id).first():
            pauses = LoopPauses.objects.filter(zap_id=zap_id).first()
            _pause(zap, pauses or LoopPauses(zap_id=zap_id, account_id=zap.account_id), lineage)


def _pause(zap: Zap, pauses: LoopPauses, lineage: tuple[str, ...]) -> None:
    if not pause_zap(zap_id=zap.pk, reason=REASON, actor=Actor.system(zap.account_id)):
        return
    pauses.count += 1
    pauses.save()
    others = Zap.objects.filter(account_id=zap.account_id).exclude(pk=zap.pk).order_by("name")
    names = [name for pk, name in others.values_list("pk", "name") if mark_of(pk) in lineage]
    through = f", through {', '.join(names)}" if names else ""
    link = f"{settings.ZAPCORE_URL}/zaps/{zap.pk}"
    notify(
        account_id=zap.account_id,
        kind=Notification.Kind.ZAP_PAUSED,
        title=f"{zap.name} was paused, as it is in a loop",
        body=(
            f"What its runs do keeps starting it again{through}. Its runs and new events are "
            "held. Add a filter that stops its own changes, cancel the held runs that you do not "
            "want, and resume it."
        ),
        link=link,
        zap_id=zap.pk,
        lineage=lineage,
    )
