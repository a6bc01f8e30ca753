"""A Zap's hook URL, and rotating it."""

import secrets
from collections.abc import Collection
from datetime import datetime, timedelta
from uuid import UUID

from django.conf import settings
from django.db import transaction

from apps.accounts.actors import Actor
from apps.integrations.registry import get_app
from apps.triggers.kinds import trigger_kind
from apps.triggers.models import HookAddress
from apps.zaps.services import lock_zap, save_change
from zapcore.errors import Conflict


def hook_url(zap_id: UUID, token: str = "") -> str:
    return f"{settings.ZAPCORE_URL}/hooks/{zap_id}/{token}".removesuffix("/")


def shared_url(hook_id: UUID) -> str:
    return f"{settings.ZAPCORE_URL}/hooks/shared/{hook_id.hex}"


def has_own_url(app_key: str, event: str) -> bool:
    """Whether it is the owner who gives the URL to the sender."""
    app = get_app(app_key)
    if hook := app.triggers[event].hook:
        delivery = hook.delivery or app.delivery
        return hook.subscribe is None and not (delivery and delivery.route)
    return trigger_kind(app_key, event).receiver is not None


def current_urls(zap_ids: Collection[UUID]) -> dict[UUID, str]:
    rotated = HookAddress.objects.filter(zap_id__in=zap_ids, ends_at=None)
    tokens = dict(rotated.values_list("zap_id", "token"))
    return {zap_id: hook_url(zap_id, tokens.get(zap_id, "")) for zap_id in zap_ids}


@transaction.atomic
def rotate_hook(*, actor: Actor, zap_id: UUID, grace: float, now: datetime) -> str:
    """Returns the new URL. No earlier one works for longer than `grace` seconds."""
    zap = lock_zap(actor=actor, zap_id=zap_id)
    if not has_own_url(zap.trigger_app, zap.trigger_event):
        raise Conflict("This Zap's trigger has no hook URL of its own to rotate.")
    addresses = HookAddress.objects.filter(zap=zap)
    if not addresses.exists():
        HookAddress.objects.create(zap=zap, account_id=zap.account_id, token="")
    ends_at = now + timedelta(seconds=grace)
    addresses.exclude(ends_at__lte=ends_at).update(ends_at=ends_at)
    addresses.filter(ends_at__lte=now).delete()
    token = secrets.token_urlsafe(24)
    HookAddress.objects.create(zap=zap, account_id=zap.account_id, token=token)
    save_change(zap, actor=actor, action="zap.hook_rotated", grace=grace)
    return hook_url(zap.pk, token)
