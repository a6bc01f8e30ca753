"""Polls as a request and as a worker make them."""

import time

from apps.accounts.actors import Actor
from apps.triggers.models import PollState
from apps.triggers.polling import describe_polls, poll_now
from apps.triggers.polling.batches import start_batch


def check(zap):
    return poll_now(actor=Actor.system(zap.account_id), zap_id=zap.pk)


def work(*zaps):
    """Make the Zaps due, and poll them in one batch."""
    states = PollState.objects.filter(zap__in=zaps)
    states.update(due_at=time.time())
    start_batch(list(states.values_list("pk", flat=True))).get()


def shown(zap):
    return describe_polls([zap.pk])[zap.pk]


def due_in(zap):
    return PollState.objects.get(zap=zap).due_at - time.time()
