"""What polling remembers. Times are epoch seconds, which the pollers compute with."""

from django.db import models

from apps.accounts.models import Account
from apps.zaps.models import Zap


class PollState(models.Model):
    """One epoch of a Zap's polling: priming makes a new row, which no earlier poll can write to."""

    zap = models.OneToOneField(Zap, models.CASCADE, related_name="+")
    account = models.ForeignKey(Account, models.CASCADE, related_name="+")

    # The source, copied here so that a poll compiles no plan.
    app = models.TextField()
    event = models.TextField()
    connection_id = models.UUIDField(null=True)
    input = models.BinaryField()
    backup = models.BooleanField(default=False)  # it reconciles a hook

    interval = models.FloatField(null=True)  # null: the shortest that the plan allows
    adaptive = models.BooleanField(default=False)
    slot = models.BigIntegerField()  # fixes the offset; the same for Zaps that can share a call
    due_at = models.FloatField(db_index=True)
    heavy_until = models.FloatField(db_default=0.0)  # till then it skips the fast lane
    hurry_until = models.FloatField(null=True)  # a ping's change may not be listed before then

    # Raised by every change to the seen set or the staged pages.
    revision = models.BigIntegerField(default=0)
    walking = models.BooleanField(default=False)  # there are staged pages
    cursor = models.BinaryField(null=True)
    # Of a top page that held nothing new. Either one shows that the next holds nothing new.
    etag = models.BinaryField(null=True)
    digest = models.BinaryField(null=True)

    succeeded_at = models.FloatField()
    found_at = models.FloatField()
    error = models.TextField(blank=True)
    failures = models.PositiveIntegerField(default=0)  # in a row
    skips = models.PositiveIntegerField(default=0)  # in a row
    recovered = models.PositiveBigIntegerField(default=0)  # items that the hook had dropped


class SeenItems(models.Model):
    """Apart from the state, whose row every poll rewrites."""

    state = models.OneToOneField(PollState, models.CASCADE, primary_key=True, related_name="+")
    account_id = models.BigIntegerField()
    packed = models.BinaryField()


class StagedPage(models.Model):
    """A page of a walk that has not ended. Pages are in the order of their ids."""

    state = models.ForeignKey(PollState, models.CASCADE, related_name="+")
    account_id = models.BigIntegerField()
    leaf = models.BinaryField()
    found = models.BinaryField()
