"""Senders, apps and workers in simulated time, around the real Tracker."""

import random
from collections import Counter, defaultdict
from heapq import heappop, heappush
from itertools import count
from uuid import UUID

from apps.runs.guards.tracker import Arrival, Sample, Tracker


class World:
    """`app(zap, record)` is called for each write. It may `send`, and gives its reply's id."""

    def __init__(
        self,
        seed,
        *,
        polled_every=None,
        reply_takes=0.002,
        most_writes=1500,
        runs_a_second=1e6,
        guesses=False,
    ):
        self.random = random.Random(seed)
        self.now = 1e9
        self.app = lambda zap, record: None
        self.paused, self.writes, self.delays = set(), Counter(), []
        self._polled_every, self._reply_takes = polled_every, reply_takes
        self._most_writes, self._guesses = most_writes, guesses
        self._tracker, self._agenda, self._order = Tracker({}), [], count()
        self._samples, self._made, self.asks = defaultdict(Sample), set(), 0
        self._run_takes, self._free_at = 1 / runs_a_second, 0

    def later(self, seconds, action, *args):
        heappush(self._agenda, (self.now + seconds, next(self._order), action, args))

    def send(self, seconds, record=None, *, zap=0, kind=0, ended=None):
        if every := self._polled_every:
            seconds += -(self.now + seconds) % every + self.random.uniform(0, 0.02)
        self.later(seconds, self._arrive, zap, record, kind, ended)

    def run(self):
        while self._agenda and self.writes.total() < self._most_writes:
            self.now, _, action, args = heappop(self._agenda)
            action(*args)
        return self

    def _arrive(self, zap, record, kind, ended):
        every = self._polled_every
        record = None if record is None else str(record)
        longest_lag = max(30, 2.5 * (every or 0))
        run = Arrival(UUID(int=zap), zap, self.now, record, kind, longest_lag, bool(every))
        run = run._replace(is_guess=self._guesses)
        self._free_at = max(self.now, self._free_at) + self._run_takes
        queued = self._free_at - self.now + 0.003 + self.random.expovariate(1000)
        self.later(queued, self._start, run, ended)

    def _start(self, run, ended):
        sample = self._samples[run.version_id]
        if run.zap_id.int in self.paused:
            return
        if run.record not in self._made and sample.skips(run.at, self.now):
            self._write(run, ended, waited=0, linger=0)
        else:
            self._ask(run._replace(skipped=sample.take_skipped()), ended, None)

    def _ask(self, run, ended, since):
        if run.zap_id.int in self.paused:
            return
        self.asks += 1
        decision = self._tracker.before_write(run, self.now, again=since is not None)
        self._samples[run.version_id].follow(decision, self.now)
        since = since or self.now
        if decision.looping_zap:
            self.paused.add(decision.looping_zap.int)
        if decision.hold_until:
            wait = min(decision.hold_until - self.now, decision.ask_again_in)
            self.later(wait + 1e-5, self._ask, run, ended, since)
            return
        made = self._write(run, ended, waited=self.now - since, linger=decision.linger)
        if run.record and made is not None and str(made) != run.record:
            self.later(self._reply_takes, self._note_reply, run, self.now, str(made))

    def _note_reply(self, run, began, made):
        self._made.add(made)
        self._tracker.after_write(run, began, made)

    def _write(self, run, ended, *, waited, linger):
        self.delays.append(waited)
        self.writes[run.zap_id.int] += 1
        if ended:
            self.later(max(self._reply_takes, linger), ended)
        return self.app(run.zap_id.int, run.record or run.kind or None)
