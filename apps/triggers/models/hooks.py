"""Hook URLs, samples and volumes, and subscriptions to apps' events."""

import uuid

from django.db import models
from django.db.models import Q
from django.utils import timezone

from apps.connections.models import SealedRow


class HookAddress(models.Model):
    """A URL of a Zap whose hook has been rotated. Any other Zap has only its bare URL."""

    zap = models.ForeignKey("zaps.Zap", models.CASCADE, related_name="+")
    account = models.ForeignKey("accounts.Account", models.CASCADE, related_name="+")
    token = models.TextField(blank=True)  # the last segment; empty for the bare URL
    ends_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                name="one_current_hook_address", fields=["zap"], condition=Q(ends_at=None)
            )
        ]


class HookSample(models.Model):
    """What a draft's hook was sent."""

    zap = models.ForeignKey("zaps.Zap", models.CASCADE, related_name="+")
    account = models.ForeignKey("accounts.Account", models.CASCADE, related_name="+")
    trigger = models.BinaryField()
    request = models.BinaryField()
    received_at = models.DateTimeField(default=timezone.now)


class HookVolume(models.Model):
    """How many verified deliveries an app made in one hour, to all accounts."""

    app = models.TextField()
    hour = models.DateTimeField()
    deliveries = models.BigIntegerField(default=0)
    collapsed = models.BooleanField(default=False, db_default=False)

    class Meta:
        constraints = [models.UniqueConstraint(name="one_volume_an_hour", fields=["app", "hour"])]


class Heartbeat(models.Model):
    """When a web server was last up, and when the sweeps were too. A gap was an outage."""

    id = models.SmallIntegerField(primary_key=True)
    at = models.DateTimeField()


class Outage(models.Model):
    """One that is still being made up for, in the order of the subscriptions' ids."""

    began_at = models.DateTimeField()
    ended_at = models.DateTimeField()
    done_through = models.UUIDField(default=uuid.UUID(int=0))


class SharedHook(SealedRow):
    """One hook at an app, for all the subscriptions that name it. `sealed` holds its values."""

    id = models.UUIDField(primary_key=True)
    key = models.TextField()  # a digest of what it is the hook of, such as a bot
    pull_at = models.DateTimeField(null=True, db_index=True)  # set while its events are fetched
    busy_until = models.DateTimeField(null=True)  # while someone is changing it at the app

    class Meta:
        constraints = [
            models.UniqueConstraint(name="one_shared_hook_a_key", fields=["key", "account"])
        ]


class Subscription(SealedRow):
    """A Zap's claim on an app's events. It outlives the Zap's use of it until the app is told.

    `sealed` holds the trigger's input, and the secret and other values that the app was given or
    gave back.
    """

    class State(models.TextChoices):
        PENDING = "pending"  # the app is being asked
        ACTIVE = "active"
        ENDING = "ending"  # the app has yet to be told

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    zap = models.ForeignKey("zaps.Zap", models.CASCADE, related_name="+")
    app = models.TextField()
    event = models.TextField()
    connection = models.ForeignKey(
        "connections.Connection", models.CASCADE, null=True, related_name="+"
    )
    shared = models.ForeignKey(SharedHook, models.RESTRICT, null=True, related_name="+")
    source = models.TextField()  # a digest of all that decides which events are sent
    # It brings the presses of the Zap's approval buttons, and not its trigger's events.
    for_buttons = models.BooleanField(default=False, db_default=False)
    state = models.TextField(choices=State, default=State.PENDING)
    expires_at = models.DateTimeField(null=True)
    renews_at = models.DateTimeField(null=True)
    due_at = models.DateTimeField(db_index=True)  # when the sweep next looks at it
    # The Zap's version and the other terms for which it was last found to be in order.
    checked_for = models.TextField(default="", db_default="")
    failures = models.PositiveIntegerField(default=0)
    error = models.TextField(blank=True)

    class Meta:
        constraints = [
            models.CheckConstraint(
                name="subscription_state_known",
                condition=Q(state__in=["pending", "active", "ending"]),
            )
        ]
