"""Talks to buckets.lua in batches, and stands in for it while Redis is down."""

import logging
import time
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path
from typing import NamedTuple, Protocol

import msgspec
from redis import RedisError

from zapcore.limiter.rates import Bucket
from zapcore.runtime.limits import Limit
from zapcore.runtime.redis import Script

logger = logging.getLogger(__name__)

FALLBACK_DIVISOR = Limit("ZAPCORE_LIMITER_FALLBACK_DIVISOR", 4)
SLEEP_SECONDS = 2  # any longer wait parks the run
UNSTATED = -1.0

_REMEMBER_SECONDS = 600
_RETRY_REDIS_SECONDS = 2

_SCRIPT = Script(Path(__file__).with_name("buckets.lua"))
_REPLY = msgspec.msgpack.Decoder(
    tuple[list[tuple[int, float]], list[float], list[tuple[str, float, float, float, bool]]]
)


class Mode(IntEnum):
    IN_LINE = 0  # behind the calls that are already waiting
    URGENT = 1  # ahead of them: its caller cannot be parked
    AT_ONCE = 2  # now or not at all


class Booking(IntEnum):
    BOOKED = 0
    BOOKED_IN_CROWD = 1
    COME_BACK = 2


class Ask(NamedTuple):
    id: str  # a call that comes back under the same id keeps its place
    mode: Mode
    rebook: bool  # it missed its slot, which is freed if no later one has been booked
    buckets: Sequence[Bucket]


class Refused(NamedTuple):
    """The app said that it is being called too fast."""

    bucket: Bucket
    seconds: float  # for which to stop, or UNSTATED


class Answer(NamedTuple):
    status: int
    seconds: float


class RateStore(Protocol):
    """Keeps learned rates for longer than Redis or a process does. It never raises."""

    def load(self, keys: Collection[str]) -> Mapping[str, float]: ...

    def save(self, rates: Mapping[str, float]) -> None: ...


@dataclass(slots=True)
class _Memory:
    """What this process last knew of a bucket. Times are epoch seconds."""

    rate: float  # 0 if none has been learned
    next: float = 0
    stop: float = 0
    successes: int = 0  # not yet reported
    line: float = 0  # only while Redis is down


class TokenBuckets:
    def __init__(self, store: RateStore) -> None:
        self._store = store
        self._memory: dict[str, _Memory] = {}
        self._forget_at = 0.0
        self._retry_redis_at = 0.0

    def count_success(self, buckets: Sequence[Bucket]) -> None:
        for bucket in buckets:
            if memory := self._memory.get(bucket.key):
                memory.successes += 1

    def settle(self, entries: Sequence[Ask | Refused], now: float | None = None) -> list[Answer]:
        """Answer each entry, by Redis's clock unless `now` is given."""
        asks = [entry for entry in entries if isinstance(entry, Ask)]
        refusals = [entry for entry in entries if isinstance(entry, Refused)]
        keys = {bucket.key for ask in asks for bucket in ask.buckets}
        keys.update(refusal.bucket.key for refusal in refusals)
        local_now = now or time.time()
        self._recall(keys, local_now)
        if local_now >= self._retry_redis_at:
            try:
                answers, stops = map(iter, self._settle_in_redis(keys, asks, refusals, now))
                return [next(answers if isinstance(entry, Ask) else stops) for entry in entries]
            except RedisError as error:
                self._retry_redis_at = (now or time.time()) + _RETRY_REDIS_SECONDS
                logger.error(
                    "Redis is not answering (%s). Until it does, this process paces its own calls "
                    "at 1/%d of each rate limit (%s).",
                    error,
                    FALLBACK_DIVISOR,
                    FALLBACK_DIVISOR.setting,
                )
        return [self._settle_alone(entry, now or time.time()) for entry in entries]

    def _recall(self, keys: set[str], now: float) -> None:
        if now >= self._forget_at:
            self._forget_at = now + _REMEMBER_SECONDS
            self._memory = {
                key: memory
                for key, memory in self._memory.items()
                if max(memory.next, memory.stop) > now - _REMEMBER_SECONDS
            }
        if unknown := [key for key in keys if key not in self._memory]:
            rates = self._store.load(unknown)
            self._memory.update((key, _Memory(rates.get(key, 0))) for key in unknown)

    def _settle_in_redis(
        self, keys: set[str], asks: list[Ask], refusals: list[Refused], now: float | None
    ) -> tuple[list[Answer], list[Answer]]:
        remembered = {}
        for key in keys:
            memory = self._memory[key]
            remembered[key] = (memory.rate, memory.next, memory.stop, memory.successes)
            memory.successes = 0
        request = msgspec.msgpack.encode((now or 0, remembered, asks, refusals))
        answers, stops, states = _REPLY.decode(_SCRIPT(request))
        for key, rate, next_, stop, _ in states:
            memory = self._memory[key]
            memory.rate, memory.next, memory.stop = rate, next_, stop
        if learned := {key: rate for key, rate, _, _, changed in states if changed}:
            self._store.save(learned)
        return list(map(Answer._make, answers)), [Answer(Booking.COME_BACK, stop) for stop in stops]

    def _settle_alone(self, entry: Ask | Refused, now: float) -> Answer:
        if isinstance(entry, Refused):
            memory = self._memory[entry.bucket.key]
            seconds = SLEEP_SECONDS if entry.seconds == UNSTATED else entry.seconds
            memory.stop = max(memory.stop, now + seconds)
            return Answer(Booking.COME_BACK, memory.stop - now)
        steps = []
        for bucket in entry.buckets:
            memory = self._memory[bucket.key]
            rate = min(memory.rate or bucket.start, bucket.ceiling) / FALLBACK_DIVISOR
            ready = max(now, memory.next - bucket.burst / FALLBACK_DIVISOR, memory.stop)
            steps.append((ready, bucket.cost / rate, memory))
        slot, step, slowest = max(steps, key=lambda each: each[:2])
        if slot > now + SLEEP_SECONDS:
            if entry.mode == Mode.IN_LINE:
                slot = max(slot, slowest.line)
                slowest.line = slot + step / FALLBACK_DIVISOR  # Redis may well be back by then
            return Answer(Booking.COME_BACK, slot - now)
        for _, step, memory in steps:
            memory.next = max(memory.next, slot) + step
        return Answer(Booking.BOOKED, slot - now)
