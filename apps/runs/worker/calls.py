"""Makes a run's calls to apps. A call changes nothing in the run: it gives back a CallResult."""

import logging
import time
from collections.abc import Callable
from contextlib import suppress
from hashlib import blake2b
from typing import Any
from uuid import UUID

from django.db import Error as DatabaseError
from msgspec import Struct

from apps.connections.outbound.credentials import DISCONNECTED
from apps.connections.outbound.invoke import NO_DATABASE, Invocation, perform_action
from apps.connections.outbound.transcript import Transcript
from apps.integrations.pieces.actions import PieceStep
from apps.runs.actions import LISTEN
from apps.runs.actions.base import EngineCall
from apps.runs.actions.store_client import StoreClients
from apps.runs.files import RunFiles
from apps.runs.heavy.limits import describe_excess
from apps.runs.waits.pausing import pause_for_connection
from apps.runs.waits.resuming import resume_url
from apps.runs.worker import handover
from apps.runs.worker.journal import Journal
from apps.runs.worker.leases import LeaseLost
from apps.runs.worker.pinning import pin_app_versions
from apps.zaps.replacements import find_replacement
from zapcore.errors import Unavailable
from zapcore.flow.walk import Task
from zapcore.lanes import TooHeavy
from zapcore.outcomes import Fail, Outcome, Reconnect, Retry
from zapcore.steps.action import Action

logger = logging.getLogger(__name__)

OUR_FAULT = "A fault in zapcore stopped this. The server's log has the details."


class CallResult(Struct):
    task: Task
    outcome: Outcome | Transcript  # the second if the step was broken off, for the heavy lane
    began: float
    notes: list[str]


def _lacks_connection(outcome: Outcome) -> bool:
    return isinstance(outcome, Reconnect) or (
        isinstance(outcome, Fail) and outcome.message == DISCONNECTED
    )


class StepCaller:
    def __init__(
        self, journal: Journal, lineage: tuple[str, ...], take_turn: Callable[[], None]
    ) -> None:
        lease = self._lease = journal.lease
        self._journal = journal
        self._lineage = lineage
        self._take_turn = take_turn
        self._app_versions = pin_app_versions(lease)
        self._transcripts = handover.find_transcripts(lease)
        self.spent_transcripts: set[str] = set()  # their steps' next tries must call anew
        self.files = RunFiles(lease.account_id, lease.id)

    def call(self, step: Action, task: Task) -> CallResult:
        self._take_turn()
        lease, began = self._lease, time.time()
        name, transcript = task.state.name, Transcript()
        call_name = f"{lease.id.int} {name}"
        invocation = Invocation(
            account_id=lease.account_id,
            app=step.app,
            action=step.action,
            connection_id=step.connection_id,
            input=task.state.input,
            idempotency_key=blake2b(call_name.encode(), digest_size=16).hexdigest(),
            files=self.files,
            lineage=self._lineage,
            notes=[],
            version=self._app_versions.get(step.app),
            check_start=self._journal.check_lease,
            transcript=transcript,
            store=StoreClients(lease.account_id).use,
            timeout=step.timeout,
        )
        if invocation.version and invocation.version.piece:
            url, resumed = resume_url(lease.id, name), task.state.resumed
            invocation.piece_step = PieceStep(str(lease.id), str(lease.zap_id), url, resumed)
        outcome: Outcome | Transcript
        try:
            if name in self._transcripts:
                transcript.earlier = handover.read_transcript(lease, self._transcripts[name])
            outcome = perform_action(invocation)
            if step.connection_id and _lacks_connection(outcome):
                outcome = self._without_connection(step, invocation, outcome)
        except (TooHeavy, MemoryError) as error:
            outcome = transcript if lease.lane == "fast" else Fail(describe_excess(error))
        except Unavailable, DatabaseError, LeaseLost:  # the next write finds the lease lost too
            outcome = Retry(NO_DATABASE, uncertain=True)
        except Exception:
            logger.exception("Step %s met a fault", step.id)
            outcome = Fail(OUR_FAULT)
        if transcript.calls and name in self._transcripts:
            del self._transcripts[name]
            self.spent_transcripts.add(name)
        self._take_turn()
        return CallResult(task, outcome, began, invocation.notes)

    def _without_connection(
        self, step: Action, invocation: Invocation, outcome: Outcome
    ) -> Outcome:
        """Goes on with what the Zap has been given instead, or else pauses it."""
        lease = self._lease
        try:
            replacement = find_replacement(
                zap_id=lease.zap_id, version_id=lease.version_id, step_id=step.id
            )
        except Unavailable, DatabaseError:
            return outcome if isinstance(outcome, Reconnect) else Retry(NO_DATABASE)
        waits_on: UUID | None = lease.zap_id
        if replacement and invocation.transcript and invocation.transcript.calls:
            waits_on = None  # it broke during this try, and the next takes the replacement
        elif replacement:
            invocation.connection_id = replacement
            invocation.notes.append("Its connection has been replaced: used the Zap's new one.")
            outcome = perform_action(invocation)
        if isinstance(outcome, Reconnect) and (broken := invocation.connection_id):
            with suppress(Unavailable, DatabaseError):  # the step's next try does it
                pause_for_connection(connection_id=broken, also_zap_id=waits_on)
        return outcome

    def call_aside(self, step: Action, task: Task, hand_back: Callable[[CallResult], None]) -> None:
        hand_back(self.call(step, task))

    def engine_call(self, step: Action, task: Task) -> EngineCall:
        return self._engine_call((step.app, step.action), task, task.state.input)

    def listening_call(self, task: Task) -> EngineCall:
        return self._engine_call(LISTEN, task, task.state.input | {"until": task.state.due_at})

    def _engine_call(self, action: tuple[str, str], task: Task, input: Any) -> EngineCall:
        lease = self._lease
        return EngineCall(
            action=action,
            account_id=lease.account_id,
            zap_id=lease.zap_id,
            run_id=lease.id,
            step_name=task.state.name,
            input=input,
            files=self.files,
            lineage=self._lineage,
            parent_id=lease.parent_id,
            has_slot=lease.has_slot,
        )
