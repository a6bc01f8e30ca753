"""Stores a parked loop's excerpt, and reads the run back from it."""

from collections.abc import Iterable

from apps.runs import sql
from apps.runs.events import StoredEvent
from apps.runs.worker.leases import Lease
from zapcore.flow.excerpts import BeyondExcerpt, Excerpt
from zapcore.flow.state import LoopPath, RunState, StepState, path_text
from zapcore.formats.floats import encode_json, json_decoder

_decode = json_decoder(Excerpt)


def store_excerpt(lease: Lease, excerpt: Excerpt, run_size: int) -> None:
    """The states that it stands for must have been stored. It is dropped if it saves little."""
    if len(encoded := encode_json(excerpt)) < run_size // 2:
        names = [f"{path_text(state.path)}/{state.step_id}" for state in excerpt.states()]
        sql.excerpts["store"].run(id=lease.id, token=lease.token, excerpt=encoded, names=names)


def read_excerpt(lease: Lease) -> Excerpt | None:
    rows = sql.excerpts["read"].run(id=lease.id)
    return _decode(rows[0][0]) if rows else None


def drop_excerpt(lease: Lease) -> None:
    sql.excerpts["drop"].run(id=lease.id, token=lease.token)


def event_in(excerpt: Excerpt) -> StoredEvent:
    return StoredEvent(**excerpt.context, lineage=excerpt.lineage)


class ExcerptedState(RunState):
    def __init__(self, lease: Lease, excerpt: Excerpt) -> None:
        super().__init__(size=lease.size, count=lease.step_count, load=self._read_others)
        self._run_id = lease.id
        self._stand_ins: dict[LoopPath, dict[str, StepState]] = {}
        for state in excerpt.states():
            self._stand_ins.setdefault(state.path, {})[state.step_id] = state

    def at(self, path: LoopPath) -> dict[str, StepState]:
        states = super().at(path)
        states.update(self._stand_ins.get(path, ()))
        return states

    def put(self, state: StepState, *, repeatable: bool = False) -> None:
        if state.step_id in self._stand_ins.get(state.path, ()):
            raise BeyondExcerpt
        super().put(state, repeatable=repeatable)

    def _read_others(self, path: LoopPath | None) -> Iterable[bytes]:
        if path is None:
            raise BeyondExcerpt
        rows = sql.excerpts["read_other_steps"].run(
            id=self._run_id, path=path_text(path), step_ids=list(self._stand_ins.get(path, ()))
        )
        return [state for (state,) in rows]
