"""Zaps and their immutable versions."""

import uuid
from typing import Any

import msgspec
from django.contrib.postgres.fields import ArrayField
from django.contrib.postgres.indexes import GinIndex
from django.db import models
from django.db.models import Q
from django.utils import timezone

from apps.accounts.models import Account, Member
from apps.connections.models import SealedRow
from zapcore.formats.floats import decode_json


class Status(models.TextChoices):
    DRAFT = "draft"
    ACTIVE = "active"
    PAUSED = "paused"
    OFF = "off"
    DELETED = "deleted"


ON = (Status.ACTIVE, Status.PAUSED)


class Zap(models.Model):
    Status = Status

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    account = models.ForeignKey(Account, models.CASCADE, db_index=False)
    status = models.CharField(max_length=10, choices=Status, default=Status.DRAFT)
    pause_reasons = ArrayField(models.TextField(), default=list)
    version = models.OneToOneField("ZapVersion", models.DO_NOTHING, related_name="+")
    # Raised by every change to this row or to its secrets, so that a cached copy can be checked.
    revision = models.PositiveIntegerField(default=1)
    # The trigger inputs whose values are in the vault.
    secret_fields = ArrayField(models.TextField(), default=list)
    turn_on_error = models.TextField(blank=True)
    off_reason = models.TextField(default="", db_default="")  # unless someone simply chose to
    tags = ArrayField(models.TextField(), default=list, db_default=[])
    applied_in = models.TextField(null=True)  # the `--group` of the last `apply` that named it
    # Its connection's id and its action, if it was made to carry assistants' calls of that action.
    assistant_call = models.TextField(null=True)
    created_at = models.DateTimeField(default=timezone.now)
    updated_at = models.DateTimeField(default=timezone.now)

    # Copied from the current version, for queries.
    key = models.TextField(null=True)
    name = models.TextField()
    concurrency = models.PositiveIntegerField(null=True)
    concurrency_key = models.TextField(null=True)
    flood_threshold = models.PositiveIntegerField(null=True)
    trigger_app = models.TextField()
    trigger_event = models.TextField()
    connection_ids = ArrayField(models.UUIDField(), default=list)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                name="zap_key_once_per_account",
                fields=["account", "key"],
                condition=~Q(status=Status.DELETED),
            ),
            models.CheckConstraint(name="zap_status_known", condition=Q(status__in=Status.values)),
            models.CheckConstraint(
                name="zap_paused_exactly_with_reasons",
                condition=Q(status=Status.PAUSED) ^ Q(pause_reasons=[]),
            ),
        ]
        indexes = [
            # The condition always holds. It keeps lookups by id alone off this index.
            models.Index(
                name="zap_by_account",
                fields=["account", "created_at", "id"],
                condition=models.Q(account__isnull=False),
            ),
            models.Index(
                name="zap_by_assistant_call",
                fields=["assistant_call"],
                condition=Q(assistant_call__isnull=False),
            ),
            models.Index(
                name="zap_deleted", fields=["updated_at"], condition=Q(status=Status.DELETED)
            ),
            GinIndex(name="zap_by_connection", fields=["connection_ids"]),
        ]

    def __str__(self) -> str:
        return self.name

    @property
    def is_on(self) -> bool:
        return self.status in ON


class ZapVersion(models.Model):
    """A definition as it was saved, less its secrets. No row is ever updated."""

    zap = models.ForeignKey(Zap, models.CASCADE, related_name="versions", db_index=False)
    account = models.ForeignKey(Account, models.CASCADE)
    number = models.PositiveIntegerField()
    # JSON bytes, since jsonb reorders keys and refuses NUL.
    definition = models.BinaryField()
    # The same as it was typed in the console, with its comments; else empty.
    source = models.TextField(default="")
    # The id of each connection, by the name or id that the definition gives for it.
    connections = models.JSONField(default=dict)
    # JSON bytes: the value of each trigger input that reads vars, if any does.
    trigger_values = models.BinaryField(null=True)
    input_is_trigger = models.BooleanField(default=False, db_default=False)  # for `assistant_call`
    # As in its plan, so that a hook need not compile the steps. Null if it must.
    reads_raw = models.BooleanField(null=True)
    responds = models.BooleanField(null=True)
    created_by = models.ForeignKey(Member, models.SET_NULL, null=True, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [
            models.UniqueConstraint(name="zap_version_number_once", fields=["zap", "number"])
        ]

    def read_definition(self) -> dict[str, Any]:
        definition: dict[str, Any] = msgspec.json.decode(self.definition)
        return definition

    def read_trigger_values(self) -> dict[str, Any] | None:
        return decode_json(self.trigger_values) if self.trigger_values else None


class ZapClaim(models.Model):
    """The sole right to change a Zap, held across calls to its app, where no row lock may be."""

    zap = models.OneToOneField(Zap, models.CASCADE, primary_key=True, related_name="+")
    token = models.UUIDField()
    expires_at = models.DateTimeField()


class Draft(SealedRow):
    """A member's unpublished work on a Zap. It is sealed, since its text may hold a secret."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    member = models.ForeignKey(Member, models.CASCADE, related_name="+", db_index=False)
    zap = models.ForeignKey(Zap, models.CASCADE, related_name="drafts")
    # What the draft calls the Zap. Null while it has no changes.
    name = models.TextField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(name="one_draft_per_member", fields=["member", "zap"])
        ]
