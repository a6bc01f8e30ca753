"""What follows from a poll: its next due time, what its Zap shows, and what its owner is told."""

from collections.abc import Sequence
from datetime import UTC, datetime

from msgspec import Struct

from apps.accounts.text import storable
from apps.runs.waits.pausing import pause_for_connection
from apps.triggers.models import Subscription
from apps.triggers.polling import timing
from apps.triggers.polling.alerts import pause_polling, tell_owner
from apps.triggers.polling.poller import Polled
from apps.triggers.polling.reading import NO_ID, describe_idless
from apps.triggers.polling.states import SQL, State
from zapcore.outcomes import Halt, Reconnect, Setback, Throttled
from zapcore.runtime.db import as_json, borrowed_connection, integer_array


class Report(Struct, kw_only=True):
    """How a poll went. Losing one loses no item, so they are written later, and many at once."""

    id: int
    claimed_due_at: float
    due_at: float
    succeeded_at: float | None = None
    found_at: float | None = None
    error: str = ""
    failures: int = 0
    skips: int = 0
    recovered: int = 0
    marked: int | None = None  # the revision for which the checkpoint below holds
    etag: bytes | None = None
    digest: bytes | None = None
    cursor: bytes | None = None  # None: unchanged


def record(reports: Sequence[Report]) -> None:
    if reports:
        ids = integer_array(report.id for report in reports)
        SQL["record"].run(reports=as_json(reports), ids=ids)


def conclude(state: State, polled: Polled, now: float) -> Report:
    found_at = now if polled.new else state.found_at
    interval = timing.interval_of(
        shortest=state.shortest,
        chosen=state.interval,
        idle=now - found_at if state.adaptive else None,
    )
    report = Report(
        id=state.id,
        claimed_due_at=state.due_at,
        due_at=timing.next_slot(slot=state.slot, interval=interval, after=now),
        found_at=found_at,
        failures=state.failures,
        recovered=polled.new if state.backup else 0,
    )
    if report.recovered:  # the app may have dropped the hook
        with borrowed_connection():
            hooks = Subscription.objects.filter(zap=state.zap_id, state=Subscription.State.ACTIVE)
            hooks.update(due_at=datetime.fromtimestamp(now, UTC))
    setback = polled.setback
    if isinstance(setback, Throttled):
        report.skips = state.skips + 1
        report.error = state.error if state.failures else storable(f"Skipped. {setback.message}")
        report.due_at = timing.after_skip(
            interval=interval, skips=report.skips, opens_at=setback.until, now=now
        )
    elif setback and not isinstance(setback, Halt):
        _note_failure(state, setback, report, interval, now)
    elif polled.unfinished:
        report.error = state.error
        if not polled.lost_place:  # else pages that never hold still would be read without a break
            report.due_at = now
    else:
        _note_success(state, polled, report, now)
    return report


def _note_success(state: State, polled: Polled, report: Report, now: float) -> None:
    report.succeeded_at = now
    report.failures = 0
    if polled.idless:
        report.error = describe_idless(polled.idless)
        if NO_ID not in state.error:
            tell_owner(
                state=state, kind="poll_failed", what="cannot fire some items", body=report.error
            )
    if checkpoint := polled.checkpoint:
        report.marked = state.revision
        report.etag, report.digest = checkpoint.etag, checkpoint.digest
        report.cursor = checkpoint.cursor if checkpoint.cursor != state.cursor else None


def _note_failure(
    state: State, setback: Setback, report: Report, interval: float, now: float
) -> None:
    report.error = storable(setback.message)
    if isinstance(setback, Reconnect) and state.connection_id:
        with borrowed_connection():
            pause_for_connection(connection_id=state.connection_id)
        return
    report.failures += 1
    story = f"Its last {report.failures} polls failed. {report.error}"
    if report.failures >= timing.FAILURES_TO_PAUSE and not state.backup:
        pause_polling(state=state, cause=f"{story} Resume it, and it will catch up.")
        report.failures = 0  # so that it is polled promptly then
        return
    if report.failures == timing.FAILURES_TO_PAUSE:  # its hook may be working, so it stays on
        tell_owner(state=state, kind="poll_failed", what="cannot be reconciled", body=story)
    report.due_at = timing.after_failure(
        slot=state.slot, interval=interval, failures=report.failures, now=now
    )
