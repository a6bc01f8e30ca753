"""Runs the real script in Redis on a made-up clock, with callers that act as the engine does."""

import heapq
import random
from bisect import bisect_left
from collections import Counter, defaultdict
from itertools import count

from zapcore.limiter import SLEEP_SECONDS, Bucket, Mode, parse_rate
from zapcore.limiter.limiter import WAKE_EARLY_SECONDS
from zapcore.limiter.token_buckets import Ask, Booking, Refused, TokenBuckets

START = 1_800_000_000.0
TICK = 0.02  # callers that ask within one tick share a batch


def bucket(key, rate, cost=1):
    return Bucket.declared(key, parse_rate(rate), cost)


def busiest(times, seconds=1.0):
    times = sorted(times)
    return max(bisect_left(times, at + seconds) - index for index, at in enumerate(times))


class Store(dict):
    def load(self, keys):
        return {key: self[key] for key in keys if key in self}

    def save(self, rates):
        self.update(rates)


class Simulation:
    def __init__(self, partner=lambda now: None):
        """`partner` is told of each call, and returns the seconds to stop for if it refuses."""
        self.store = Store()
        self.workers = [TokenBuckets(self.store), TokenBuckets(self.store)]
        self.sent = defaultdict(list)  # by group: times since the start
        self.order = []
        self.wakeups = Counter()
        self.refusals = 0
        self._partner = partner
        self._random = random.Random(1)
        self._due = []
        self._numbers = count()

    def arrive(self, group, calls, buckets, at=0.0):
        for _ in range(calls):
            heapq.heappush(self._due, (at, next(self._numbers), group, buckets))

    def run(self, until=float("inf")):
        while self._due and self._due[0][0] < until:
            now, batch = self._due[0][0] + TICK, []
            while self._due and self._due[0][0] <= now:
                batch.append(heapq.heappop(self._due)[1:])
            token_buckets = self._random.choice(self.workers)
            asks = [Ask(str(number), Mode.IN_LINE, False, buckets) for number, _, buckets in batch]
            for call, answer in zip(batch, token_buckets.settle(asks, START + now), strict=True):
                self._act(token_buckets, call, now, *answer)
        return self

    def _act(self, token_buckets, call, now, status, seconds):
        number, group, buckets = call
        if status == Booking.COME_BACK:
            if seconds > SLEEP_SECONDS:
                self.wakeups[group] += 1
                seconds += self._random.random() - WAKE_EARLY_SECONDS
            heapq.heappush(self._due, (now + seconds, *call))
        elif (stop := self._partner(now + seconds)) is None:
            token_buckets.count_success(buckets)
            self.sent[group].append(now + seconds + self._random.uniform(0, 0.03))
            self.order.append(number)
        else:
            self.refusals += 1
            self.wakeups[group] += 1
            [(_, seconds)] = token_buckets.settle([Refused(buckets[-1], stop)], START + now)
            heapq.heappush(self._due, (now + seconds + self._random.random(), *call))

    def count(self, group, start, end):
        return sum(start <= at < end for at in self.sent[group])
