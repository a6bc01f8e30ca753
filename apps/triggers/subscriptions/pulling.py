"""Reads an app's queue of events, for a shared hook that the app cannot call.

An event is acknowledged only once every Zap has stored it, and no position is kept: after a crash
the app gives it again, and the Zaps that have it drop it.
"""

import logging
from datetime import datetime, timedelta
from uuid import UUID

from django.db import transaction

from apps.accounts.plans import terms_of_each
from apps.accounts.text import storable
from apps.integrations.registry import get_app
from apps.integrations.runtime import hooks as runtime
from apps.runs.faults import sparing_others
from apps.runs.heavy.sending import heavy_job, send_jobs
from apps.runs.waits.pausing import pause_for_connection
from apps.triggers.hooks.instant import Reading
from apps.triggers.hooks.reading import Incoming
from apps.triggers.hooks.shared import fan_out, subscriptions_to
from apps.triggers.models import SharedHook, Subscription
from apps.triggers.subscriptions.records import caller_of, open_record
from zapcore.errors import Refusal, Unavailable
from zapcore.formats import jsonio
from zapcore.outcomes import Interrupted, Reconnect, Retry
from zapcore.runtime.db import borrowed_connection

logger = logging.getLogger(__name__)

_HOOKS_A_SWEEP = 5_000
_PAGES = 100
_JSON = {"content-type": "application/json"}


def pull_due(*, now: datetime) -> None:
    with borrowed_connection():
        due = _take_due(now)
    send_jobs(_pull_alone, [(hook.account_id, (hook.account_id, hook.pk.hex)) for hook in due])


@transaction.atomic
def _take_due(now: datetime) -> list[SharedHook]:
    rows = SharedHook.objects.filter(pull_at__lte=now).order_by("pull_at").defer("sealed")
    due = list(rows.select_for_update(skip_locked=True)[:_HOOKS_A_SWEEP])
    terms = terms_of_each({hook.account_id for hook in due})
    due = [hook for hook in due if hook.account_id in terms]
    for hook in due:
        hook.pull_at = now + timedelta(seconds=terms[hook.account_id].poll_interval)
    SharedHook.objects.bulk_update(due, ["pull_at"], batch_size=500)
    return due


@heavy_job
def _pull_alone(job: tuple[int, str]) -> None:
    account_id, hook_id = job[0], UUID(job[1])
    with borrowed_connection(), sparing_others("fetch an app's events", account_id=account_id):
        error = ""
        try:
            drain(hook_id=hook_id)
        except Interrupted as interruption:
            error = storable(f"New events could not be fetched. {interruption}")
        rows = Subscription.objects.filter(shared=hook_id, state=Subscription.State.ACTIVE)
        rows.exclude(error=error).update(error=error)


def drain(*, hook_id: UUID) -> None:
    """Hands over all that is queued. Raises Interrupted."""
    last = None
    for _ in range(_PAGES):
        subscriptions = subscriptions_to(hook_id)
        if not subscriptions:
            return
        asker = subscriptions[0]
        app, input = get_app(asker.app), open_record(asker).input
        try:
            events = runtime.pull(app, asker.event, input, caller_of(asker), last)
        except Interrupted as interruption:
            if isinstance(interruption.setback, Reconnect) and asker.connection_id:
                pause_for_connection(connection_id=asker.connection_id)
            raise
        if not events or events[-1] == last:
            return
        subscriptions = subscriptions_to(hook_id)  # with any that joined during the call
        for last in events:
            body = jsonio.dumps(last)
            incoming = Incoming("POST", "", _JSON, body, "", body)
            try:
                fan_out(subscriptions, Reading(runtime.delivery_of(app, asker.event), incoming, {}))
            except Unavailable as error:
                raise Interrupted(Retry(str(error))) from None
            except Refusal as refusal:  # it would be refused for ever, and block the queue
                logger.warning("An event of shared hook %.8s was dropped: %s", hook_id, refusal)
