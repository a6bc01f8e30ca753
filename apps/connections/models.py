import uuid

from django.contrib.postgres.indexes import GinIndex
from django.db import models
from django.db.models import Q
from django.db.models.functions import Now


class AccountKey(models.Model):
    """A key that seals one account's secrets, itself wrapped by a master key."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    account = models.ForeignKey("accounts.Account", models.CASCADE, related_name="+")
    wrapped = models.BinaryField()
    wrapped_by = models.TextField()
    created_at = models.DateTimeField(auto_now_add=True, db_index=True)
    retired_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["account"], condition=Q(retired_at=None), name="one_current_key_per_account"
            )
        ]


class KeyFingerprint(models.Model):
    """Names a key that every host must have, without giving it away."""

    kind = models.TextField(primary_key=True)
    name = models.TextField()


class SealedRow(models.Model):
    """A row with an encrypted column. Key rotation finds every model that inherits from this."""

    account = models.ForeignKey("accounts.Account", models.CASCADE, related_name="+")
    sealed = models.BinaryField()

    class Meta:
        abstract = True

    @property
    def binding(self) -> str:
        """Names this row, so that its ciphertext is useless in any other."""
        return f"{self._meta.db_table}:{self.pk}"


class Secret(SealedRow):
    """A named secret that belongs to no connection, such as a hook's signing key."""

    name = models.TextField()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["account", "name"], name="one_secret_per_name")
        ]

    @property
    def binding(self) -> str:
        return f"secret:{self.name}"


class Status(models.TextChoices):
    PENDING = "pending"
    ACTIVE = "active"
    BROKEN = "broken"


class Connection(SealedRow):
    """An account's credentials for one app. `sealed` holds the secret fields and the tokens."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    app = models.TextField()
    name = models.TextField()
    label = models.TextField(default="")
    status = models.TextField(choices=Status.choices)
    problem = models.TextField(default="")
    fields = models.JSONField(default=dict)  # the plain ones, and values kept from the app
    rate_limit = models.TextField(default="")
    shared = models.BooleanField(default=False)  # with the team; else only its maker may use it
    # Rises whenever the credentials change. A verdict on older credentials changes nothing.
    revision = models.PositiveIntegerField(default=1)
    # The marker of the refresh in flight, committed before the provider is called.
    refresh_started_at = models.DateTimeField(null=True)
    refresh_failed_at = models.DateTimeField(null=True)
    # When a sweep refreshes the grant, unless a call has. Null once it is known to hold none.
    keep_alive_at = models.DateTimeField(null=True, db_default=Now())
    # Work that a sweep finishes if the process that began it dies.
    resume_due = models.BooleanField(default=False)
    sealing_due = models.BooleanField(default=False, db_default=False)  # see exposed_keys
    # New credentials may be another user's. No poll commits until its seen set has been warned.
    user_in_doubt = models.BooleanField(default=False, db_default=False)
    disconnecting_since = models.DateTimeField(null=True)
    created_by = models.ForeignKey("accounts.Member", models.SET_NULL, null=True, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["account", "name"], name="one_connection_per_name"),
            models.CheckConstraint(
                condition=Q(status__in=Status.values), name="connection_status_is_known"
            ),
        ]
        indexes = [
            GinIndex(
                fields=["fields"], opclasses=["jsonb_path_ops"], name="connection_by_kept_value"
            ),
            models.Index(fields=["id"], condition=Q(resume_due=True), name="connection_resume_due"),
            models.Index(
                fields=["id"], condition=Q(sealing_due=True), name="connection_sealing_due"
            ),
            models.Index(
                fields=["keep_alive_at"],
                condition=Q(status=Status.ACTIVE, keep_alive_at__isnull=False),
                name="connection_keep_alive",
            ),
            models.Index(
                fields=["disconnecting_since"],
                condition=Q(disconnecting_since__isnull=False),
                name="connection_disconnecting",
            ),
        ]


class Authorization(SealedRow):
    """A visit to a provider's consent page that has not come back yet.

    `sealed` holds the PKCE verifier and the fields that the connection will have if it succeeds.
    """

    state_digest = models.TextField(primary_key=True)
    connection = models.OneToOneField(Connection, models.CASCADE, related_name="+")
    member = models.ForeignKey("accounts.Member", models.CASCADE, related_name="+")
    expires_at = models.DateTimeField(db_index=True)


class LearnedRate(models.Model):
    """The pace that an app has been found to accept, kept here so that it survives a restart."""

    bucket = models.CharField(max_length=200, primary_key=True)
    rate = models.FloatField(help_text="Calls a second.")
    updated_at = models.DateTimeField()
