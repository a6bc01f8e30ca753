"""Drives one leased run until it ends or has to wait.

Only this greenlet changes the run's state. Calls that overlap run in greenlets of their own, and
hand their outcomes back.
"""

import logging
import time
from collections.abc import Callable
from contextvars import copy_context
from functools import partial
from time import perf_counter

import gevent
from django.db import Error as DatabaseError
from gevent.queue import Empty, SimpleQueue

from apps.connections.outbound.transcript import Transcript
from apps.runs.actions import ENGINE_ACTIONS, REPEATABLE, WITH_EFFECTS, perform_reader
from apps.runs.actions.base import AwaitChild, Result
from apps.runs.context import make_context
from apps.runs.guards.loop_check import WHY_HELD, LoopCheck
from apps.runs.heavy.limits import describe_excess
from apps.runs.models import Hold
from apps.runs.waits.approvals import approval_url
from apps.runs.waits.replies import send_reply
from apps.runs.waits.wakeups import read_wakeups, send_wakeup
from apps.runs.worker import endings, handover
from apps.runs.worker.calls import OUR_FAULT, CallResult, StepCaller
from apps.runs.worker.effects import Effect, commit_effects
from apps.runs.worker.excerpts import drop_excerpt
from apps.runs.worker.journal import Journal
from apps.runs.worker.leases import Lease, LeaseLost
from apps.zaps.plans import load_plan
from zapcore.errors import Refusal, Unavailable
from zapcore.flow import transitions
from zapcore.flow.excerpts import BeyondExcerpt
from zapcore.flow.plan import all_steps
from zapcore.flow.state import StepState
from zapcore.flow.status import RunStatus
from zapcore.flow.step import Gate, Step
from zapcore.flow.walk import OPEN, Flow, Task
from zapcore.formats.contents import current_files
from zapcore.formats.times import parse_duration
from zapcore.lanes import TooHeavy, current_lane, require_heavy_lane, require_lane_for
from zapcore.outcomes import Done, Fail, Halt, Paused, Reconnect, Retry, Throttled
from zapcore.runtime import limits, metrics
from zapcore.runtime.greenlets import poll_other_sockets
from zapcore.runtime.logs import RunContext, current_run
from zapcore.runtime.memory import MemoryBudget, Reservation
from zapcore.steps.action import Action
from zapcore.steps.wait import Wait

logger = logging.getLogger(__name__)

# For the data of large runs. Parsed JSON takes about twenty times its bytes.
_memory = MemoryBudget(limits.Limit("ZAPCORE_WORKER_RUN_BYTES", 64 * limits.MB))

LONGEST_SLEEP = 2.0  # a longer wait is a row, and holds nothing
WAKEUP_CHECK_SECONDS = 1.0
SLICE_SECONDS = 0.002  # of steps that need no call, before other runs go
FAST_SLICES = 5  # a run that uses up more has too much to compute for the fast lane

_OUTCOME_NAMES: dict[type, str] = {
    kind: kind.__name__.lower() for kind in (Done, Halt, Retry, Throttled, Reconnect, Fail)
} | {Paused: "done"}


def execute(
    lease: Lease, should_stop: Callable[[], bool], take_turn: Callable[[], None] = lambda: None
) -> None:
    """Never raises. If the outcome cannot be stored, the lease lapses and the run is rescued."""
    current_run.set(RunContext(lease.id, lease.account_id))
    holding = Reservation(_memory, lease.account_id)
    journal = Journal(lease)
    try:
        try:
            while not holding.grow_to(lease.size):
                if should_stop():
                    return journal.save(RunStatus.QUEUED)
                gevent.sleep(0.1)
            with current_lane.set(lease.lane):
                Execution(journal, holding, should_stop, take_turn).drive()
            handover.note_end(lease)
        except LeaseLost, Unavailable, DatabaseError:
            raise
        except BeyondExcerpt:
            drop_excerpt(lease)
            journal.save(RunStatus.QUEUED)
        except (TooHeavy, MemoryError) as error:
            if lease.lane == "fast":
                handover.mark_heavy(lease)
                journal.save(RunStatus.QUEUED)
            else:
                endings.fail(journal, describe_excess(error))
        except Refusal as error:  # its version no longer compiles, as when an app was removed
            endings.fail(journal, str(error))
        except Exception:
            logger.exception("The run met a fault")
            endings.fail(journal, OUR_FAULT)
    except LeaseLost:
        logger.debug("The run was cancelled or has another holder")
    except Exception as error:
        logger.warning("The run is left to be rescued: %r", error)
    finally:
        lease.valid_until = 0  # for a call that is still on its way
        holding.release()
        journal.allowance.release()
    return None


def _is_paused(task: Task) -> bool:
    return isinstance(task.step, Action) and task.state.awaits == "event"


class Execution:
    def __init__(
        self,
        journal: Journal,
        holding: Reservation,
        should_stop: Callable[[], bool],
        take_turn: Callable[[], None],
    ) -> None:
        lease = self._lease = journal.lease
        self._journal = journal
        self._holding = holding
        self._should_stop = should_stop
        self._plan = load_plan(lease.version_id)
        event = self._event = journal.read_event()
        if event.request is not None and not (lease.writes or lease.rescues or lease.replays):
            metrics.count_hook_start(lease.queued_for)
        self._loop_check = LoopCheck(lease, self._plan, event)
        journal.may_run = not self._loop_check.is_loop
        self._caller = StepCaller(journal, self._loop_check.lineage, take_turn)
        current_files.set(self._caller.files)
        context = make_context(
            self._plan,
            event,
            account_id=lease.account_id,
            run_id=lease.id,
            zap_id=lease.zap_id,
            version=lease.version,
            started_at=lease.started_at,
        )
        self._slice_ends, self._slice_pass, self._slices = 0.0, -1, 0
        self._flow = Flow(
            self._plan,
            journal.run_state,
            context,
            approval_url=partial(approval_url, lease.id),
            before_step=self._before_step,
        )
        self._call_results: SimpleQueue[CallResult] | None = None
        self._in_flight = 0
        self._over_quota = self._has_replied = self._is_broken_off = False

    def drive(self) -> None:
        """Work that is broken off raises only at a step boundary, with no call in flight."""
        try:
            self._drive()
        except TooHeavy, MemoryError, BeyondExcerpt:
            self._reach_boundary()
            raise
        finally:
            del self._flow  # it refers back to us, and the run's data would wait for the collector

    def _reach_boundary(self) -> None:
        run_state = self._journal.run_state
        actions = {step.id for step in all_steps(self._plan.steps) if isinstance(step, Action)}
        for path, step_id in list(run_state.unsaved):
            state = run_state.at(path)[step_id]
            if step_id in actions and state.status == "running":
                state.status = "pending"  # else it would pass for a call that a crash cut short
                run_state.put(state)
        while self._in_flight:
            self._journal.save_if_needed(self._in_flight)
            self._collect_calls(timeout=None)

    def _before_step(self, step: Step, state: StepState) -> None:
        if excerpt := self._journal.excerpt:
            excerpt.check(step, state)
        self._give_way()

    def _give_way(self) -> None:
        """The one place where work that needs no call lets the process's other runs go."""
        if perf_counter() < self._slice_ends:
            return
        loop = gevent.get_hub().loop
        if loop.iteration == self._slice_pass:  # else it has waited for something meanwhile
            self._slices += 1
            if self._slices > FAST_SLICES:
                require_heavy_lane()
            poll_other_sockets()
        self._slice_ends, self._slice_pass = perf_counter() + SLICE_SECONDS, loop.iteration

    def _drive(self) -> None:
        flow, journal = self._flow, self._journal
        while True:
            if self._is_broken_off:
                raise TooHeavy
            require_lane_for(journal.run_state.size)
            stopping = self._must_stop()
            now = time.time()
            tasks = flow.advance(now, 0 if stopping else limits.PARALLEL_CALLS - self._in_flight)
            if tasks:
                self._start(tasks)
            elif flow.awaited and self._take_wakeups(now):
                continue
            elif self._in_flight:
                journal.save_if_needed(self._in_flight)
                self._await_calls()
            elif flow.result is not OPEN and (until := self._loop_check.linger_until) > now:
                if stopping or until > now + LONGEST_SLEEP:
                    journal.save(RunStatus.WAITING, due_at=until)
                    return
                journal.save_if_needed(0)
                journal.sleep(until - now)
            elif flow.result is not OPEN:
                endings.finish(journal, self._plan, flow)
                break
            elif self._over_quota:
                journal.save(RunStatus.HELD, hold=Hold.QUOTA.value)
                break
            elif stopping:
                journal.save(RunStatus.QUEUED)
                return
            elif flow.next_due is None or flow.next_due > now + LONGEST_SLEEP:
                journal.leave_excerpt(self._plan, self._event)
                endings.park(journal, flow)
                if flow.awaited or self._resumes_in_time_to_reply(now):
                    return
                break
            else:
                journal.save_if_needed(0)
                journal.sleep(max(0.001, flow.next_due - time.time()))
        if self._plan.responds and not self._has_replied:
            send_reply(run_id=self._lease.id, reply=None)

    def _resumes_in_time_to_reply(self, now: float) -> bool:
        due, patience = self._flow.next_due, self._plan.trigger.input.get("reply_timeout")
        return due is not None and patience is not None and due < now + parse_duration(patience)

    def _must_stop(self) -> bool:
        return (
            self._over_quota
            or not self._journal.may_run
            or self._should_stop()
            or not self._holding.grow_to(self._journal.run_state.size)
        )

    def _start(self, tasks: list[Task]) -> None:
        journal, flow = self._journal, self._flow
        alone = len(tasks) == 1 and not (self._in_flight or flow.next_due or flow.awaited)
        journal.save_if_needed(self._in_flight)
        effects, with_effects = [], []
        for task in tasks:
            step = task.step
            assert isinstance(step, Action)
            if journal.may_run and (until := self._loop_check.hold_until(step, time.time)):
                self._record_own(task, time.time(), Throttled(WHY_HELD, until))
            elif not journal.may_run or (step.billed and not self._reserve_task()):
                self._put_back(task)
            elif (step.app, step.action) in WITH_EFFECTS:
                record = partial(self._record_own, task, time.time())
                with_effects.append(task)
                effects.append(Effect(self._caller.engine_call(step, task), record))
            elif (step.app, step.action) in ENGINE_ACTIONS:
                self._read(step, task)
            elif alone:
                self._record(self._caller.call(step, task))
            else:
                if self._call_results is None:
                    self._call_results = SimpleQueue()
                self._in_flight += 1
                call = gevent.spawn_raw(self._caller.call_aside, step, task, self._call_results.put)
                call.gr_context = copy_context()
        if effects:
            journal.save_if_needed(self._in_flight)  # tasks are counted outside the transaction
            try:
                commit_effects(journal, effects)
            except TooHeavy:
                self._break_off(*(task for task in with_effects if task.state.status == "running"))

    def _put_back(self, task: Task) -> None:
        task.state.status = "pending"
        self._flow.record(task)

    def _break_off(self, *tasks: Task) -> None:
        """They did nothing that cannot be done again, or played back."""
        self._is_broken_off = True
        for task in tasks:
            self._put_back(task)

    def _reserve_task(self) -> bool:
        self._over_quota = self._over_quota or not self._journal.allowance.reserve()
        return not self._over_quota

    def _await_calls(self) -> None:
        due = self._flow.next_due
        timeout = None if due is None else max(0.001, due - time.time())
        if self._flow.awaited:
            timeout = min(timeout or WAKEUP_CHECK_SECONDS, WAKEUP_CHECK_SECONDS)
        self._collect_calls(timeout)

    def _collect_calls(self, timeout: float | None) -> None:
        assert self._call_results is not None
        try:
            call_result = self._call_results.get(timeout=timeout)
            while True:
                self._in_flight -= 1
                self._record(call_result)
                call_result = self._call_results.get_nowait()
        except Empty:
            pass

    def _record(self, call_result: CallResult) -> None:
        task, outcome, began = call_result.task, call_result.outcome, call_result.began
        step = task.step
        assert isinstance(step, Action)
        if isinstance(outcome, Transcript):
            if outcome.recorded:
                handover.mark_heavy(self._lease)
                handover.store_transcript(self._lease, task.state.name, outcome)
            self._break_off(task)
            return
        transitions.settle(
            task.state, step.retry, outcome, began=began, now=time.time(), notes=call_result.notes
        )
        repeatable = (step.app, step.action) in REPEATABLE and isinstance(outcome, Done)
        self._flow.record(task, repeatable=repeatable and self._journal.can_put_off_saving())
        name = _OUTCOME_NAMES[type(outcome)]
        metrics.steps.pending[step.app, name] += 1
        logger.debug("Step %s: %s", step.id, name)
        self._journal.run_state.size += self._caller.files.take_saved_bytes()
        self._journal.progressed |= not isinstance(outcome, Throttled)
        if step.billed and isinstance(outcome, Done):
            self._journal.new_tasks += 1
            self._loop_check.note_reply(step, outcome.output, began)
        if (spent := self._caller.spent_transcripts) and task.state.name in spent:
            self._journal.save_if_needed(self._in_flight)  # or a crash would repeat the call
            spent.remove(task.state.name)
            handover.drop_transcript(self._lease, task.state.name)

    def _read(self, step: Action, task: Task) -> None:
        call = self._caller.engine_call(step, task)
        try:
            self._record_own(task, time.time(), perform_reader(call))
        except TooHeavy:
            self._break_off(task)
        if call.reply:
            self._journal.save_if_needed(self._in_flight)
            send = partial(send_reply, run_id=self._lease.id, reply=call.reply)
            if (linger := self._loop_check.linger_until - time.time()) > 0:
                gevent.spawn_later(linger, send)
            else:
                send()
            self._has_replied = True

    def _record_own(self, task: Task, began: float, result: Result) -> None:
        if isinstance(result, AwaitChild):
            timeout = task.step.timeout if isinstance(task.step, Action) else None
            until = time.time() + timeout if timeout else None
            transitions.wait(task.state, "child", until, f"It waits for run {result.run_id}.")
            self._flow.record(task)
        elif isinstance(result, Throttled):  # there is no limiter here: it asks to wait
            transitions.wait(task.state, "delay", result.until, result.message)
            self._flow.record(task)
        else:
            self._record(CallResult(task, result, began, []))

    def _listen(self) -> None:
        """For the events of the `wait` steps that have just begun."""
        effects = [
            Effect(self._caller.listening_call(task), partial(self._record_listening, task))
            for task in self._flow.awaited
            if isinstance(task.step, Wait) and task.state.status == "running"
        ]
        if effects:
            self._journal.save_if_needed(self._in_flight)
            commit_effects(self._journal, effects)

    def _record_listening(self, task: Task, result: Result) -> None:
        task.state.status = "waiting"
        self._flow.record(task)

    def _take_wakeups(self, now: float) -> bool:
        lease = self._lease
        self._listen()
        awaited = {task.state.name: task for task in self._flow.awaited}
        for name, task in awaited.items():
            is_late = task.state.due_at and self._flow.is_due(task.state)
            if is_late and isinstance(task.step, Gate | Action):
                send_wakeup(
                    account_id=lease.account_id,
                    run_id=lease.id,
                    step_name=name,
                    ending=Action.not_resumed if _is_paused(task) else task.step.timed_out,
                )
        wakeups = read_wakeups(run_id=lease.id, lease_token=lease.token, step_names=list(awaited))
        for name, ending in wakeups.items():
            task = awaited[name]
            if _is_paused(task) and ending.outcome == "done":
                transitions.resume(task.state, ending.output)
                self._flow.record(task)
            elif isinstance(task.step, Action):
                task.state.denial = ending.denial
                self._record(
                    CallResult(task, ending.as_outcome(), task.state.started_at or now, [])
                )
            else:
                self._flow.end_wait(task, ending)
        return bool(wakeups)
