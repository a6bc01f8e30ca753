"""A draft runs nothing, and keeps the last few things that its hook was sent."""

from collections.abc import Sequence
from typing import Any
from uuid import UUID

from django.db import transaction

from apps.runs.admission import Event
from apps.triggers.models import HookSample
from zapcore.formats import jsonio
from zapcore.formats.floats import decode_json
from zapcore.runtime.db import borrowed_connection
from zapcore.runtime.limits import Limit

SAMPLES = Limit("ZAPCORE_MAX_HOOK_SAMPLES", 5)


def keep_samples(*, zap_id: UUID, account_id: int, events: Sequence[Event]) -> None:
    with borrowed_connection(), transaction.atomic():
        HookSample.objects.bulk_create(
            HookSample(
                zap_id=zap_id,
                account_id=account_id,
                trigger=jsonio.dumps(event.trigger),
                request=jsonio.dumps(event.request),
            )
            for event in events[-SAMPLES:]
        )
        older = HookSample.objects.filter(zap_id=zap_id).order_by("-pk")[SAMPLES:]
        HookSample.objects.filter(pk__in=older).delete()


def delete_samples(*, zap_id: UUID) -> None:
    HookSample.objects.filter(zap_id=zap_id).delete()


def recent_samples(zap_id: UUID) -> list[dict[str, Any]]:
    """Newest first."""
    return [
        {
            "trigger": decode_json(sample.trigger),
            "request": decode_json(sample.request),
            "received_at": sample.received_at,
        }
        for sample in HookSample.objects.filter(zap_id=zap_id).order_by("-pk")[:SAMPLES]
    ]
