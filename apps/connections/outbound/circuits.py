"""This process's circuit breaker, and what the end of a call tells it."""

import time

from zapcore.limiter import Breaker
from zapcore.limiter.outages import Outage, note_outage
from zapcore.net.addresses import Address
from zapcore.runtime import metrics

breaker = Breaker()


def note_reply(account_id: int, address: Address, status: int) -> None:
    if status >= 500:
        note_failure(account_id, address)
    elif breaker.troubled:
        breaker.succeeded((account_id, address.origin), address)


def note_failure(account_id: int, address: Address) -> None:
    now = time.time()
    if breaker.failed((account_id, address.origin), address, now):
        metrics.breaker_trips.pending[()] += 1
        note_outage(Outage(account_id, address.origin.authority, now))
