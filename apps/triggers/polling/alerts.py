"""Telling a Zap's owner about its polling, and pausing it."""

from django.db import transaction

from apps.accounts.actors import Actor
from apps.accounts.models import Notification
from apps.accounts.notifications import notify
from apps.runs.waits.pausing import pause_zap
from apps.triggers.polling.states import State
from apps.zaps.models import Zap
from zapcore.runtime.db import borrowed_connection

PAUSE_REASON = "polling"


def pause_polling(*, state: State, cause: str) -> None:
    with borrowed_connection(), transaction.atomic():
        pause_zap(zap_id=state.zap_id, reason=PAUSE_REASON, actor=Actor.system(state.account_id))
        tell_owner(state=state, kind=Notification.Kind.ZAP_PAUSED, what="was paused", body=cause)


def tell_owner(*, state: State, kind: str, what: str, body: str) -> None:
    with borrowed_connection():
        name = Zap.objects.values_list("name", flat=True).get(pk=state.zap_id)
        title = f'"{name}" {what}'
        notify(account_id=state.account_id, kind=kind, title=title, body=body, zap_id=state.zap_id)
