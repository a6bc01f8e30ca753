"""What is kept about a subscription."""

import hashlib
from typing import Any

import msgspec

from apps.connections.outbound.invoke import open_caller
from apps.connections.vault import sealing
from apps.integrations.calls import AppCaller
from apps.integrations.manifest.triggers import Hook
from apps.integrations.registry import get_app
from apps.triggers.models import SharedHook, Subscription
from zapcore.flow.plan import Trigger
from zapcore.runtime.db import release_connection

ITEM_KEY_SECONDS = 30 * 24 * 3600  # how long an event is known to have fired


class Record(msgspec.Struct):
    input: dict[str, Any]  # the trigger's, with its secrets
    values: dict[str, Any]  # the manifest's `subscription`


class Placement(msgspec.Struct):
    """How a shared hook stands at its app."""

    values: dict[str, Any] = {}  # the manifest's `subscription`; empty unless it is subscribed
    request: str = ""  # a digest of the manifest's `subscribe`, which a new release may change


def open_placement(hook: SharedHook) -> Placement:
    return msgspec.json.decode(sealing.unseal_row(hook), type=Placement)


def seal_placement(hook: SharedHook, placement: Placement) -> None:
    hook.sealed = sealing.seal_for(hook, msgspec.json.encode(placement))


def open_record(subscription: Subscription) -> Record:
    return msgspec.json.decode(sealing.unseal_row(subscription), type=Record)


def seal_record(subscription: Subscription, record: Record) -> None:
    subscription.sealed = sealing.seal_for(subscription, msgspec.json.encode(record))


def source_of(trigger: Trigger) -> str:
    return digest(trigger.app, trigger.event, trigger.connection_id, trigger.input)


def digest(*values: Any) -> str:
    return hashlib.sha256(msgspec.json.encode(values, order="sorted")).hexdigest()


def item_key(source: str, key: str) -> str:
    """The dedupe key that a delivery and a poll both give an item, so that only one fires it."""
    return f"item:{source}:{key}"


def caller_of(subscription: Subscription) -> AppCaller:
    release_connection()
    return open_caller(
        account_id=subscription.account_id,
        app=subscription.app,
        connection_id=subscription.connection_id,
    )


def hook_of(subscription: Subscription) -> Hook:
    hook = get_app(subscription.app).triggers[subscription.event].hook
    if hook is None:
        raise LookupError(f"{subscription.app} {subscription.event} has no hook.")
    return hook
