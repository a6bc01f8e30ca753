"""A run's way from the fast lane to the heavy one.

A step that is broken off after a call takes its transcript along. The fast lane only seals the
replies, unread and a piece at a time. The heavy lane starts the step again and plays them back.
"""

from copy import replace
from functools import partial
from uuid import UUID

from cachetools import TTLCache
from msgspec import Struct, msgpack

from apps.connections.outbound.transcript import RecordedReply, Transcript
from apps.connections.vault.sealing import seal_for, unseal_row
from apps.runs import sql
from apps.runs.models import TranscriptPiece
from apps.runs.worker.leases import Lease, LeaseLost, outlast_outage
from zapcore.formats.spools import Spool, pieces_of
from zapcore.ids import new_id
from zapcore.runtime import metrics
from zapcore.runtime.limits import MB
from zapcore.runtime.semaphores import AccountSemaphore

# After this many, a version's runs skip the fast lane for a minute: each try there costs others.
_HANDOVERS_TO_SKIP = 3
_RUNS_THAT_EXCUSE_ONE = 10  # or a busy Zap's rare large run would send all its others after it
_handovers: TTLCache[int, float] = TTLCache(maxsize=1000, ttl=60)
# More would take all the worker's connections, and fill the log that others' commits must flush.
_storing = AccountSemaphore(per_account=1, in_all=2)


class _Entry(Struct):
    number: int
    recorded: RecordedReply  # less its body
    pieces: list[UUID]
    is_download: bool = False


def list_costly_versions() -> list[int]:
    return [version_id for version_id, count in _handovers.items() if count >= _HANDOVERS_TO_SKIP]


def note_end(lease: Lease) -> None:
    if not lease.is_heavy and (count := _handovers.get(lease.version_id)):
        _handovers[lease.version_id] = max(0, count - 1 / _RUNS_THAT_EXCUSE_ONE)


def mark_heavy(lease: Lease) -> None:
    """For the rest of the run. Raises LeaseLost."""
    if lease.is_heavy:
        return
    _handovers[lease.version_id] = _handovers.get(lease.version_id, 0) + 1
    metrics.handovers.pending["run",] += 1
    if not outlast_outage(partial(sql.handover["mark_heavy"].run, id=lease.id, token=lease.token)):
        raise LeaseLost
    lease.is_heavy = True


def store_transcript(lease: Lease, step_name: str, transcript: Transcript) -> None:
    def store(content: bytes, *, is_index: bool = False) -> UUID:
        piece = TranscriptPiece(id=new_id(), account_id=lease.account_id)
        with _storing.turn_of(lease.account_id):
            outlast_outage(
                lambda: sql.handover["store_piece"].run(
                    id=piece.id,
                    account_id=lease.account_id,
                    run_id=lease.id,
                    step_name=step_name,
                    is_index=is_index,
                    sealed=seal_for(piece, content),
                )
            )
        return piece.id

    entries = []
    for number, recorded in transcript.recorded.items():
        reply = recorded.reply
        bare = replace(recorded, reply=replace(reply, body=b"", download=None))
        pieces = [store(each) for each in pieces_of(reply.download or reply.body, MB)]
        entries.append(_Entry(number, bare, pieces, bool(reply.download)))
    store(msgpack.encode(entries), is_index=True)


def find_transcripts(lease: Lease) -> dict[str, UUID]:
    """The index of each, by the name of its step."""
    return dict(sql.handover["find_transcripts"].run(run_id=lease.id)) if lease.is_heavy else {}


def read_transcript(lease: Lease, index_id: UUID) -> dict[int, RecordedReply]:
    def read(piece_id: UUID) -> bytes:
        if not (rows := sql.handover["read_piece"].run(id=piece_id)):
            raise LeaseLost
        piece = TranscriptPiece(id=piece_id, account_id=lease.account_id, sealed=rows[0][0])
        return unseal_row(piece)

    entries = msgpack.decode(read(index_id), type=list[_Entry])
    for entry in entries:
        if entry.is_download:
            entry.recorded.reply.download = Spool(map(read, entry.pieces))
        else:
            entry.recorded.reply.body = b"".join(map(read, entry.pieces))
    return {entry.number: entry.recorded for entry in entries}


def drop_transcript(lease: Lease, step_name: str) -> None:
    outlast_outage(
        partial(sql.handover["drop_transcript"].run, run_id=lease.id, step_name=step_name)
    )
