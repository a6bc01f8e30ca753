"""A worker's hold on its runs, and the writes that only the holder may make."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from time import monotonic
from uuid import UUID

import gevent
import msgspec
from psycopg_pool import PoolTimeout

from apps.runs import sql
from apps.runs.dispatch import dispatch
from apps.runs.heavy.sending import send_runs
from apps.runs.worker.progress import progress
from zapcore.errors import Unavailable
from zapcore.flow.status import RunStatus
from zapcore.lanes import LARGE_BYTES, Lane
from zapcore.runtime.batching import Batcher
from zapcore.runtime.db import ROW_ERRORS, Attached, Attachments, integer_array, uuid_array
from zapcore.runtime.limits import Limit
from zapcore.runtime.outages import outage_behind, refuses_writes

LEASE_SECONDS = Limit("ZAPCORE_LEASE_SECONDS", 15)
# A holder starts no call in the last tenth, in case it stalls between its check and its write.
HELD_SECONDS = 0.9 * LEASE_SECONDS
SMALL_RUN_BYTES = 64 * 1024
# Such a run may be what killed its workers. In the heavy lane it can harm only its own account.
SUSPECT_AFTER_RESCUES = 2
# For a write that keeps failing on a server that is up. Giving it up means repeating the call.
PATIENCE_SECONDS = 300


class LeaseLost(Exception):
    """The run has been cancelled, or another worker has it."""


@dataclass(slots=True)
class Lease:
    id: UUID
    token: UUID
    account_id: int
    arrival: int
    zap_id: UUID
    version_id: int
    version: int
    started_at: str
    writes: int
    rescues: int
    replays: int
    size: int
    step_count: int
    is_heavy: bool  # it has been handed over, now or earlier
    has_slot: bool
    parent_id: UUID | None
    event: bytes | None  # None if the run is large, and is to be read as needed
    steps: bytes | None
    has_step_rows: bool
    queued_for: float  # seconds, before this lease
    worked: float  # seconds queued or running, before it was last queued
    valid_until: float  # by this process's monotonic clock
    lane: Lane


class StepRow(msgspec.Struct, gc=False):
    path: str
    step_id: str
    state: Attached


class Write(msgspec.Struct, omit_defaults=True, gc=False):
    id: UUID
    token: UUID
    number: int
    status: RunStatus
    size: int
    step_count: int
    tasks: int
    progressed: bool
    # Either every state, for the run's own row, or those that have changed, for a row each.
    steps: Attached | None = None
    step_rows: list[StepRow] | None = None
    hold: str | None = None
    due_at: float | None = None
    alarm_at: float | None = None
    replays: int | None = None
    error: str | None = None
    failed_step: str | None = None
    ending: bytes | None = None  # for the parent run
    worked: float | None = None


class WriteReceipt(msgspec.Struct, gc=False):
    may_run: bool  # its Zap is still active
    status: str | None
    arrival: int | None
    slot: str | None


def take_leases(
    run_ids: Iterable[str], token: UUID, lane: Lane, costly_versions: Iterable[int] = ()
) -> list[Lease]:
    """The fast lane sends on, unleased, the runs that belong in the heavy one."""
    valid_until = monotonic() + HELD_SECONDS
    rows = sql.execution["lease"].run(
        ids="{" + ",".join(run_ids) + "}",
        token=token,
        is_fast=lane == "fast",
        large=LARGE_BYTES,
        suspect=SUSPECT_AFTER_RESCUES,
        costly=integer_array(costly_versions),
        seconds=float(LEASE_SECONDS),
        small=SMALL_RUN_BYTES,
    )
    found = [Lease(*row, valid_until, lane) for row in rows]  # type: ignore[call-arg]
    if left := [(each.account_id, each.arrival, each.id) for each in found if not each.token]:
        send_runs(left)
    return [lease for lease in found if lease.token]


def renew_leases(leases: Sequence[Lease]) -> None:
    valid_until = monotonic() + HELD_SECONDS
    tokens = _renew(leases)
    for lease in leases:
        lease.valid_until = valid_until if tokens.get(lease.id) == lease.token else 0


def lock_leased(leases: Sequence[Lease]) -> None:
    """Keep them until the open transaction ends. Raises LeaseLost if any is lost already."""
    tokens = _renew(leases)
    if any(tokens.get(lease.id) != lease.token for lease in leases):
        raise LeaseLost


def _renew(leases: Sequence[Lease]) -> dict[UUID, UUID]:
    renewed = sql.execution["renew"].run(
        ids=uuid_array(lease.id for lease in leases),
        tokens=uuid_array({lease.token for lease in leases}),
        seconds=float(LEASE_SECONDS),
    )
    return dict(renewed)


def _record(writes: list[Write]) -> list[WriteReceipt | LeaseLost]:
    states = Attachments()
    rows = sql.execution["record"].run(
        writes=states.as_json(writes), states=states.joined(), seconds=float(LEASE_SECONDS)
    )
    progress.note_write(monotonic())
    receipts = {(row[0].int, row[1].int): WriteReceipt(*row[2:]) for row in rows}
    return [receipts.get((write.id.int, write.token.int)) or LeaseLost() for write in writes]


_group_commit: Batcher[Write, WriteReceipt] = Batcher(_record, isolate=ROW_ERRORS)


def commit(lease: Lease, write: Write) -> WriteReceipt:
    """Store a write together with other runs'. Raises LeaseLost."""
    size = write.size if write.steps else sum(len(row.state.data) for row in write.step_rows or ())
    valid_until = monotonic() + HELD_SECONDS  # a later try may find it stored, and renew nothing
    receipt = outlast_outage(partial(_group_commit.submit, write, size))
    lease.valid_until = valid_until
    if receipt.status == RunStatus.QUEUED:
        dispatch([(lease.account_id, receipt.arrival, lease.id, lease.zap_id, receipt.slot)])
    return receipt


def outlast_outage[T](write: Callable[[], T]) -> T:
    """For a write that is safe to repeat, and whose loss would mean repeating a call."""
    began = monotonic()
    while True:
        sent = monotonic()
        try:
            return write()
        except Unavailable as error:
            if sent - began > PATIENCE_SECONDS and not _is_the_servers_fault(error):
                raise
            gevent.sleep(0.5)


def _is_the_servers_fault(error: Unavailable) -> bool:
    """As opposed to a write that may itself be what times out or loses the connection."""
    outage = outage_behind(error)
    return outage is not None and (isinstance(outage, PoolTimeout) or refuses_writes(outage))


def commit_in_transaction(writes: list[Write]) -> list[WriteReceipt]:
    receipts = [each for each in _record(writes) if isinstance(each, WriteReceipt)]
    if len(receipts) < len(writes):
        raise LeaseLost
    return receipts
