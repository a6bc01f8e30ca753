"""The kinds of trigger that the engine serves itself: those with `engine: true` in a manifest.

Any other trigger is a hook or a poll, which its manifest describes in full.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Protocol
from uuid import UUID

from apps.runs.admission import Admission, Event
from apps.triggers import notices, schedules
from apps.triggers.forms.fields import sample_answers
from apps.triggers.forms.receiver import Form
from apps.triggers.hooks.answers import Answer, Awaited
from apps.triggers.hooks.catch import Catch
from apps.triggers.hooks.reading import Incoming
from apps.zaps.models import Zap
from zapcore.flow.plan import Inlet, Trigger


class HookReceiver(Protocol):
    """Serves one Zap's own URL. Its methods are called in this order, and may raise a Refusal."""

    dedupe_window: float  # seconds

    def answer_visit(self, incoming: Incoming) -> Answer | None:
        """For a request that only looks, and brings no event."""

    def check_signature(self, incoming: Incoming) -> None: ...

    def events_in(self, incoming: Incoming) -> list[Event]: ...

    def answer(
        self, admission: Admission, sent: list[Event], *, paused: bool
    ) -> Answer | Awaited: ...


@dataclass(frozen=True, slots=True, kw_only=True)
class TriggerKind:
    # Gives the Zap a URL. It takes the trigger's secrets and, if it is saved, the Zap. It raises
    # Invalid for bad inputs.
    receiver: Callable[[Inlet, Mapping[str, str], Zap | None], HookReceiver] | None = None
    # Called in the transaction that turns the Zap on or changes its trigger, so it calls no app.
    start: Callable[[Zap, Trigger], None] = lambda zap, trigger: None
    # Also called for Zaps that never had this trigger.
    stop: Callable[[Zap], None] = lambda zap: None
    # For those of these Zaps that it serves: what to add to their `trigger_state`.
    describe: Callable[[Iterable[UUID]], dict[UUID, dict[str, Any]]] = lambda zap_ids: {}
    # An example event, where the trigger's input decides its fields.
    sample: Callable[[Trigger], Any] = lambda trigger: None


# By the keys of the app and the trigger.
TRIGGER_KINDS = {
    ("webhook", "catch"): TriggerKind(receiver=Catch),
    ("form", "submitted"): TriggerKind(receiver=Form, sample=sample_answers),
    ("schedule", "tick"): TriggerKind(
        start=schedules.start_schedule,
        stop=schedules.stop_schedule,
        describe=schedules.describe_schedules,
    ),
    ("zapcore", "notification"): TriggerKind(
        start=notices.start_listening, stop=notices.stop_listening
    ),
}
_PLAIN = TriggerKind()


def trigger_kind(app: str, event: str) -> TriggerKind:
    return TRIGGER_KINDS.get((app, event), _PLAIN)
