"""One run's part in the search for loops: it asks before its first write, and reports new ids."""

import time
from collections import defaultdict
from collections.abc import Callable
from typing import Any
from uuid import UUID
from zlib import crc32

from apps.accounts.plans import terms_of
from apps.integrations.manifest.actions import CUSTOM_REQUEST
from apps.runs.actions import ENGINE_ACTIONS
from apps.runs.events import StoredEvent
from apps.runs.guards.chain_store import Question, questions
from apps.runs.guards.lineage import extend
from apps.runs.guards.loops import check_lineage, pause_loop
from apps.runs.guards.records import kind_of, only_id, record_id
from apps.runs.guards.tracker import Arrival, LoopDecision, Sample, places_for
from apps.runs.worker.leases import Lease
from zapcore.flow.plan import Plan
from zapcore.steps.action import Action

WHY_HELD = "It waits a little, to show whether this Zap is in a loop."

_LONGEST_SLEEP = 2.0
_HOOK_LAG, _RESPONDING_LAG = 30, 1
_IDS_PER_RUN = 20

_samples: defaultdict[int, Sample] = defaultdict(Sample)  # by version
_made: set[tuple[int, str]] = set()  # records that the runs which asked have made, by account


class LoopCheck:
    def __init__(self, lease: Lease, plan: Plan, event: StoredEvent) -> None:
        self._lease, self._plan, self._event = lease, plan, event
        inherited = event.lineage and check_lineage(
            account_id=lease.account_id, zap_id=lease.zap_id, lineage=event.lineage
        )
        self.is_loop = inherited is None  # and so its Zap is paused
        self.lineage = extend(inherited or event.lineage, lease.zap_id)
        self.linger_until = 0.0  # it must not reply or end before this
        self._may_write = plan.trigger.app in ("schedule", "zapcore")  # no app starts these
        self._run: Arrival | None = None
        self._ids = 0

    def hold_until(self, step: Action, clock: Callable[[], float]) -> float | None:
        """Call it before each step. It sits out a short hold, and gives the end of a long one."""
        if self._may_write or not _reaches_out(step):
            return None
        lease, began = self._lease, clock()
        arrived, trigger = _time_of(lease.id), self._event.trigger
        record = record_id(trigger) or only_id(trigger)
        sample = _samples[lease.version_id]
        if (lease.account_id, record) not in _made and sample.skips(arrived, began):
            self._may_write = True
            return None
        if len(_samples) + len(_made) > 50_000:
            _samples.clear()
            _made.clear()
        again = self._run is not None
        run = self._run = self._run or self._describe(arrived, record, sample)
        while True:
            decision, again, now = self._ask(run, clock, again=again), True, clock()
            sample.follow(decision, now)
            if decision.looping_zap:
                pause_loop(zap_id=decision.looping_zap, lineage=self.lineage)
                return decision.hold_until
            if not decision.hold_until:
                self._may_write, self.linger_until = True, decision.linger and now + decision.linger
                return None
            until = min(decision.hold_until, now + decision.ask_again_in)
            if until > began + _LONGEST_SLEEP or decision.ask_again_in > _LONGEST_SLEEP:
                return until
            time.sleep(max(0, until - now))

    def _describe(self, arrived: float, record: str | None, sample: Sample) -> Arrival:
        lease, plan = self._lease, self._plan
        lag: float = _RESPONDING_LAG if plan.responds else _HOOK_LAG
        if is_polled := self._event.request is None:
            chosen = 0 if isinstance(plan.trigger.interval, str) else plan.trigger.interval or 0
            lag = max(lag, 2.5 * max(chosen, terms_of(lease.account_id).poll_interval))
        kind = crc32(ascii(kind_of(self._event.trigger)).encode())
        is_guess = record_id(self._event.trigger) is None
        traits = is_polled, plan.responds, bool(lease.writes), sample.take_skipped(), is_guess
        return Arrival(lease.zap_id, lease.version_id, arrived, record, kind, lag, *traits)

    def _ask(self, run: Arrival, clock: Callable[[], float], *, again: bool) -> LoopDecision:
        question = Question(
            self._lease.account_id,
            places_for(run),
            lambda tracker: tracker.before_write(run, clock(), again=again),
        )
        return questions.submit(question) or LoopDecision()

    def note_reply(self, step: Action, output: Any, began: float) -> None:
        run, account_id = self._run, self._lease.account_id
        if run is None or run.record is None or self._ids >= _IDS_PER_RUN:
            return
        is_reply = (step.app == "http" or step.action == CUSTOM_REQUEST) and isinstance(
            output, dict
        )
        reply = output.get("body") if is_reply else output
        made = record_id(reply) or only_id(reply)
        if made and made != run.record:
            self._ids += 1
            _made.add((account_id, made))
            places = places_for(run, made)
            questions.post(Question(account_id, places, lambda t: t.after_write(run, began, made)))


def _reaches_out(step: Action) -> bool:
    """Even a GET may change something."""
    return step.calls_zap or (step.billed and (step.app, step.action) not in ENGINE_ACTIONS)


def _time_of(run_id: UUID) -> float:
    """`time_of`, with the fraction of a millisecond."""
    return ((run_id.int >> 80) + (run_id.int >> 64 & 0xFFF) / 4096) / 1000
