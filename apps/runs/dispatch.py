"""Tells the fair queue of the runs that PostgreSQL has as queued. Sweeps mend what gets lost."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import batched, groupby, islice
from operator import itemgetter
from uuid import UUID

from apps.accounts.plans import terms_of_each
from apps.runs import sql
from apps.runs.models import Slot
from zapcore import fairqueue
from zapcore.fairqueue import Queued
from zapcore.runtime.batching import Batcher
from zapcore.runtime.db import Row, after_commit, integer_array, statement_transaction, uuid_array

logger = logging.getLogger(__name__)

_PAGE, _FEW = 2000, 10
_ACCOUNT, _ARRIVAL = itemgetter(0), itemgetter(1)
_missed_a_push = False


def dispatch(runs: Sequence[Row]) -> None:
    """Queue (account_id, arrival, id, zap_id, slot) rows, once they are committed.

    It happens in the background, so a slow Redis cannot delay an acknowledgement.
    """
    if runs:
        after_commit(partial(_dispatcher.post, runs))


def offer_free_slot(zap_id: UUID) -> None:
    """A run of a Zap that has `concurrency` has ended, so the next in line may start."""
    dispatch([(None, None, None, zap_id, Slot.WANTED)])


def wait_for_dispatch() -> None:
    _dispatcher.submit([])


def _dispatch_all(batches: list[Sequence[Row]]) -> list[None]:
    global _missed_a_push
    rows = [row for batch in batches for row in batch]
    try:
        if _missed_a_push:  # else later runs would overtake the ones that were missed
            fairqueue.ask_for_filling()
            _missed_a_push = False
        _push(sorted((row for row in rows if row[4] != Slot.WANTED), key=_ARRIVAL))
        if zap_ids := {row[3] for row in rows if row[4] == Slot.WANTED}:
            _push(_grant_slots(zap_ids))
    except Exception as error:
        if not _missed_a_push:
            logger.warning("Runs are stored, but cannot be queued for now: %r", error)
        _missed_a_push = True
    return [None] * len(batches)


_dispatcher: Batcher[Sequence[Row], None] = Batcher(_dispatch_all)


def _push(rows: Iterable[Row]) -> None:
    """Each account's rows must come in order of arrival."""
    left = iter(rows)
    while page := sorted(islice(left, _PAGE), key=_ACCOUNT):
        terms = terms_of_each(map(_ACCOUNT, page))
        fairqueue.push(
            Queued(id_, terms[id_].weight, terms[id_].concurrency, [run[1:3] for run in runs])
            for id_, runs in groupby(page, _ACCOUNT)
            if id_ in terms
        )


def _grant_slots(zap_ids: Iterable[UUID]) -> list[Row]:
    ids = uuid_array(zap_ids)
    with statement_transaction():
        sql.scheduling["lock_slots"].run(zap_ids=ids)
        return sorted(sql.scheduling["grant_slots"].run(zap_ids=ids), key=_ARRIVAL)


def grant_free_slots() -> None:
    if zap_ids := [zap_id for (zap_id,) in sql.scheduling["zaps_wanting_slots"].run()]:
        _push(_grant_slots(zap_ids))


def refill_queues(*, whole: bool) -> None:
    """Push queued runs again: all of them, or each account's oldest.

    Queues are served oldest first, so a run whose id was lost is soon among the oldest.
    """
    _push(_queued_runs(whole=whole))


def _queued_runs(*, whole: bool) -> Iterator[Row]:
    """Most accounts have few, so their first are read together."""
    accounts = (account_id for (account_id,) in sql.scheduling["queued_accounts"].run())
    for account_ids in batched(accounts, _PAGE // _FEW, strict=False):
        rows = _read_queued(account_ids, after=0, limit=_FEW)
        yield from rows
        for account_id, own in groupby(rows, _ACCOUNT):
            if len(first := list(own)) == _FEW:
                yield from _later_runs(account_id, after=first[-1][1], whole=whole)


def _later_runs(account_id: int, *, after: int, whole: bool) -> Iterator[Row]:
    while rows := _read_queued([account_id], after=after, limit=_PAGE):
        yield from rows
        if not whole or len(rows) < _PAGE:
            break
        after = rows[-1][1]


def _read_queued(account_ids: Iterable[int], *, after: int, limit: int) -> list[Row]:
    ids = integer_array(account_ids)
    return sql.scheduling["queued_runs"].run(account_ids=ids, after=after, limit=limit)
