"""A worker's side of a batch of polls: one claim, a greenlet for each call, one write.

Polls are spread over the second, and an account may have only as many calls in flight as the worker
has places free. One that is too heavy is made again in the heavy lane, where its source's polls
then go for a day.
"""

import logging
import time
from collections import Counter
from collections.abc import Sequence
from functools import partial
from uuid import UUID

import gevent
from gevent.event import Event
from gevent.lock import Semaphore

from apps.runs.heavy.limits import describe_excess
from apps.runs.heavy.sending import heavy_job, send_jobs
from apps.triggers.polling.alerts import tell_owner
from apps.triggers.polling.feeds import call_group, open_feeds
from apps.triggers.polling.poller import Polled, poll
from apps.triggers.polling.reporting import Report, conclude, record
from apps.triggers.polling.states import State, claim, mark_heavy, read_states
from zapcore.errors import NotFound, Refusal, Unavailable
from zapcore.lanes import Lane, TooHeavy, current_lane
from zapcore.outcomes import Fail, Halt, Interrupted, Throttled
from zapcore.runtime import metrics
from zapcore.runtime.db import DATABASE_DOWN, borrowed_connection
from zapcore.runtime.greenlets import spawn_reused
from zapcore.runtime.limits import Limit

logger = logging.getLogger(__name__)

POLLS_AT_ONCE = Limit("ZAPCORE_MAX_POLLS_AT_ONCE", 2_000)

# One batch at a time starts its polls. One that waits for longer is dropped unclaimed, so the
# backlog stays in PostgreSQL, where each second puts it in a fair order again.
_starting = Semaphore()
_PATIENCE_SECONDS = 1.5
_FEWEST_STARTS, _MOST_STARTS = 20, 100
# A source that was too much for the fast lane is tried there again after this, for one call.
_HEAVY_SECONDS = 24 * 3600
_OUTAGES = (Unavailable, *DATABASE_DOWN)
_in_flight: Counter[int] = Counter()  # calls, by account


def poll_group(states: Sequence[State], *, wait: bool) -> list[Polled]:
    """Poll the Zaps of one call group."""
    with borrowed_connection():
        try:
            feeds = open_feeds(states, wait=wait)
        except Interrupted as stop:
            return [Polled(setback=stop.setback)] * len(states)
        return [poll(state, feed) for state, feed in zip(states, feeds, strict=True)]


def _failed(state: State, error: Exception | TooHeavy) -> Polled:
    if isinstance(error, TooHeavy | MemoryError):
        return Polled(setback=Fail(describe_excess(error)))
    if isinstance(error, Refusal):
        return Polled(setback=Fail(str(error)))
    logger.error("Polling Zap %.8s failed.", state.zap_id, exc_info=error)
    return Polled(setback=Fail("The poll failed inside zapcore. The worker's log has the cause."))


class Batch:
    def __init__(self) -> None:
        self._reports: list[Report] = []
        self._running = 0
        self._idle = Event()

    def start(self, ids: Sequence[int], gap: float) -> None:
        """Start a few polls for each pass of the event loop, so that runs get their share.

        The longer a pass takes, the more are started, so that busy runs leave polls theirs.
        On average they start at least `gap` seconds apart.
        """
        on_pace = time.monotonic()
        states = claim(ids, time.time())
        free = POLLS_AT_ONCE - _in_flight.total()
        allowed = _FEWEST_STARTS
        for group in self._groups(states):
            account_id = group[0].account_id
            if _in_flight[account_id] >= free:  # so slow sources can never take every place
                self._skip(group)
                continue
            _in_flight[account_id] += 1
            self._running += 1
            free -= 1
            spawn_reused(partial(self._poll, group))
            allowed -= 1
            on_pace += gap
            if not allowed:
                wake_at = max(on_pace, time.monotonic() + 0.001)
                gevent.sleep(wake_at - time.monotonic())
                milliseconds = int((time.monotonic() - wake_at) * 1000)
                allowed = min(max(_FEWEST_STARTS, milliseconds), _MOST_STARTS)
                free = POLLS_AT_ONCE - _in_flight.total()

    def _groups(self, states: list[State]) -> list[list[State]]:
        groups: dict[object, list[State]] = {}
        for each in states:
            try:
                key = call_group(
                    each.account_id, each.connection_id, each.app, each.event, each.input
                )
            except _OUTAGES:
                raise
            except Exception as error:
                self._conclude([each], [_cannot_start(each, error)])
            else:
                groups.setdefault(key, []).append(each)
        return list(groups.values())

    def _skip(self, group: list[State]) -> None:
        busy = Throttled("Too many of this account's polls are waiting for an answer.", time.time())
        self._conclude(group, [Polled(setback=busy)] * len(group))

    def _poll(self, group: list[State]) -> None:
        try:
            if any(state.heavy_until > time.time() for state in group):
                _hand_over(group)
            else:
                self._poll_if_light(group)
        except _OUTAGES as error:  # the claim runs out within a minute
            logger.warning("A poll was put off: %s", error)
        finally:
            account_id = group[0].account_id
            _in_flight[account_id] -= 1
            if not _in_flight[account_id]:
                del _in_flight[account_id]
            self._running -= 1
            if not self._running:
                self._idle.set()

    def _poll_if_light(self, group: list[State]) -> None:
        try:
            self._conclude(group, _poll_or_fail(group, "fast"))
        except TooHeavy:
            metrics.handovers.pending["poll",] += len(group)
            mark_heavy(group, time.time() + _HEAVY_SECONDS)
            _hand_over(group)

    def poll_in_heavy_lane(self, states: list[State]) -> None:
        for group in self._groups(states):  # one, unless a Zap has been edited since
            try:
                results = _poll_or_fail(group, "heavy")
            except TooHeavy as error:
                results = [_failed(state, error) for state in group]
            self._conclude(group, results)
        self.record()

    def _conclude(self, group: list[State], results: list[Polled]) -> None:
        for state, polled in zip(group, results, strict=True):
            try:
                self._reports.append(conclude(state, polled, time.time()))
            except _OUTAGES:
                raise
            except Exception:  # its claim runs out, and it is polled again
                logger.exception("The poll of Zap %.8s could not be concluded.", state.zap_id)
            metrics.polls.pending[_outcome(polled),] += 1

    def record(self) -> None:
        """Write how the polls went: together, but not waiting for slow ones beyond a second."""
        while self._running or self._reports:
            if self._running:
                self._idle.clear()
                self._idle.wait(1)
            reports, self._reports = self._reports, []
            try:
                record(reports)
            except Unavailable as error:
                logger.warning("The results of %d polls were not recorded: %s", len(reports), error)


def _outcome(polled: Polled) -> str:
    if isinstance(polled.setback, Throttled):
        return "skipped"
    if polled.setback and not isinstance(polled.setback, Halt):
        return "failed"
    return "new_items" if polled.new else "quiet"


def _hand_over(group: list[State]) -> None:
    """If the job is lost, their claim runs out and they come round again."""
    zap_ids = sorted(state.zap_id.hex for state in group)
    send_jobs(_poll_claimed, [(group[0].account_id, zap_ids)])


@heavy_job
def _poll_claimed(zap_ids: list[str]) -> None:
    Batch().poll_in_heavy_lane(read_states(map(UUID, zap_ids)))


def _poll_or_fail(group: list[State], lane: Lane) -> list[Polled]:
    try:
        with current_lane.set(lane):
            return poll_group(group, wait=False)
    except _OUTAGES:
        raise
    except Exception as error:
        if len(group) > 1:  # one may be to blame; any that has committed finds itself overtaken
            return [polled for state in group for polled in _poll_or_fail([state], lane)]
        return [_failed(group[0], error)]


def _cannot_start(state: State, error: Exception) -> Polled:
    """Waiting will not bring back its app or trigger, so its owner is told at once."""
    if isinstance(error, NotFound) and state.error != str(error):
        tell_owner(state=state, kind="poll_failed", what="cannot be polled", body=str(error))
    return _failed(state, error)


def start_batch(ids: Sequence[int], gap: float = 0) -> gevent.Greenlet[[], None]:
    """Claim and start those that are still due. The greenlet ends when all are recorded."""
    batch = Batch()
    if _starting.acquire(timeout=_PATIENCE_SECONDS):
        try:
            if _in_flight.total() < POLLS_AT_ONCE:
                batch.start(ids, gap)
        finally:
            _starting.release()
    return gevent.spawn(batch.record)
