"""Send events through two web servers and two workers while every part fails in turn.

It prints a line for each fault and then a JSON verdict, and exits with 1 if a promise was broken.
"""

import argparse
import asyncio
import json
import os
import random
import sys
import time
from contextlib import suppress
from functools import partial
from itertools import cycle, islice
from pathlib import Path

import psutil
import uvloop

from benchmarks.chaos.faults import Blow, HeavyLanes, plan_round
from benchmarks.chaos.varied import VariedTraffic
from benchmarks.chaos.verdict import judge, read_stored
from benchmarks.scratch import leave_network, scratch_folder
from tests.support.cluster import ADDRESSES, Cluster
from tests.support.network import can_drop_packets
from tests.support.waiting import eventually

HOOKS, FEEDS = 4, 12
POLL_SECONDS = 2
GIVE_UP_SECONDS = 75
SHORTEST_CUT_SECONDS = 12  # by then PostgreSQL has given up on the connections too


class Chaos:
    def __init__(self, cluster, options):
        self.cluster, self.options = cluster, options
        self.traffic = VariedTraffic(options.seed, some_large=True)
        (cluster.folder / "shop").mkdir()
        self.shop = Cluster(cluster.folder / "shop")  # what SQL steps write to
        self.blows = []
        self._all_done_below = 0
        self._over = False

    async def run(self):
        async with self.traffic.serving():
            await asyncio.to_thread(self._start)
            striking = asyncio.create_task(asyncio.to_thread(self._strike_all))
            try:
                await self.traffic.offer(self._numbers(striking), self.options.rate)
                await striking
                await self.traffic.settle(GIVE_UP_SECONDS)
                await asyncio.to_thread(self._wait_for_history)
            finally:
                self._over = True
            # Here, as the servers die with the threads that started them.
            return await asyncio.to_thread(self._read)

    def _read(self):
        self.traffic.read_outcomes(self.cluster)
        return read_stored(self.cluster)

    def discard(self):
        self.cluster.discard()
        self.shop.discard()

    def _numbers(self, striking):
        """As many as were asked for, and more until the last fault is over."""
        number = 0
        while not striking.done() or (number < self.options.events and not striking.exception()):
            yield number
            number += 1

    def _start(self):
        cluster = self.cluster
        self.shop.start_servers()
        cluster.start_servers()
        cluster.prepare()
        cluster.sql(Path(__file__).with_name("witness.sql").read_text())
        cluster.sql("UPDATE accounts_plan SET poll_interval = %s", [POLL_SECONDS])
        self.webs = [cluster.add_web(f"web{n}") for n in (1, 2)]
        self.workers = [cluster.add_role("worker", f"worker{n}", ADDRESSES[n]) for n in (1, 2)]
        self.beat = cluster.add_role("beat", "beat")
        for service in cluster.services:
            service.wait_until_ready()
        client = cluster.client(self.webs[0])
        for _ in range(HOOKS):
            self.traffic.add_hook(client, [web.url for web in self.webs])
        for _ in range(FEEDS):
            self.traffic.add_feed(client)
        self.traffic.add_varied_hook(client, [web.url for web in self.webs], self.shop)

    def _strike_all(self):
        options, chance = self.options, random.Random(self.options.seed)
        parts = (self.cluster, self.webs, cycle(self.workers), self.beat, HeavyLanes(self.workers))
        plan = partial(plan_round, chance, *parts, with_cut=options.with_cut)
        self._catch_up(time.time() + 2)
        while not self.blows or len(self.traffic.offered) < options.events:
            is_first_round = not self.blows
            for fault in plan():
                if self._over or (
                    not is_first_round and len(self.traffic.offered) > options.events
                ):
                    return
                self._strike(fault, options.outage * chance.uniform(0.5, 1))

    def _strike(self, fault, seconds):
        """Recovery is when every event offered in those seconds, or earlier, has run to its end."""
        victim = fault.victim
        with fault.strike(victim) as note:
            blow = Blow(fault.kind, victim.name, victim.process.pid, time.time(), note)
            self.blows.append(blow)
            if fault.kind == "freeze" and victim in self.workers:
                sockets = psutil.Process(blow.pid).net_connections("tcp4")
                self.traffic.senders = {each.laddr.port: blow.pid for each in sockets}
            time.sleep(seconds)
            if fault.has_spare:
                blow.recovered = self._catch_up(time.time())
            if fault.kind == "cut":
                time.sleep(max(0, blow.began + SHORTEST_CUT_SECONDS - time.time()))
            blow.mended = time.time()
        blow.recovered = blow.recovered or self._catch_up(time.time())
        print(
            f"{blow.kind} {blow.victim}{f' {note}' if note else ''}:",
            f"lasted {blow.mended - blow.began:.1f} s,",
            f"recovered {blow.recovered - blow.began:.1f} s after it began",
            f"({len(self.traffic.offered):,} events so far)",
            flush=True,
        )

    def _catch_up(self, until):
        time.sleep(max(0, until - time.time()))
        end = len(self.traffic.offered)
        while self._all_done_below < end and time.time() < until + GIVE_UP_SECONDS:
            if self._all_done_below in self.traffic.done or self._over:
                self._all_done_below += 1
            else:
                time.sleep(0.05)
        self._all_done_below = end
        return time.time()

    def _wait_for_history(self):
        with suppress(AssertionError):  # the verdict names what is left
            unfinished = partial(self.cluster.sql, "SELECT FROM runs_run LIMIT 1")
            eventually(lambda: not unfinished(), timeout=GIVE_UP_SECONDS)


def main():
    options = parse_arguments()
    options.with_cut = can_drop_packets()
    if options.with_cut:
        leave_network()
    else:
        print("The network cut is left out: this machine allows no namespace with a packet filter.")
    for name in [name for name in os.environ if name.startswith("ZAPCORE_")]:
        if name != "ZAPCORE_CACHE":
            del os.environ[name]
    with scratch_folder() as folder:
        lease = {"ZAPCORE_LEASE_SECONDS": options.lease} if options.lease else {}
        chaos = Chaos(Cluster(folder, lease), options)
        try:
            stored = uvloop.run(chaos.run())
        finally:
            chaos.discard()
            if options.log:
                options.log.write_text(chaos.cluster.output())
    broken, allowed = judge(chaos.traffic, stored, chaos.blows)
    if not options.timed:
        broken.pop("slow recovery", None)
    for kind, cases in broken.items():
        print(kind, *islice(cases, 3), sep="\n  ", file=sys.stderr)
    verdict = {
        "events": len(chaos.traffic.accepted),
        "polled": len(chaos.traffic.polled),
        "varied": len(chaos.traffic.reports),
        "hooks sent again": chaos.traffic.resent,
        "tasks": stored.usage,
        "faults": len(chaos.blows),
        "slowest recovery": round(max(blow.recovered - blow.began for blow in chaos.blows), 1),
        "allowed repeats": allowed,
        "broken": {kind: len(cases) for kind, cases in broken.items()},
    }
    print(json.dumps(verdict))
    sys.exit(bool(broken))


def parse_arguments():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.chaos", description=__doc__)
    add = parser.add_argument
    add("--seed", type=int, default=1, help="picks the traffic, and the faults' order and length")
    add("--events", type=int, default=100_000, help="at least; every kind of fault comes once")
    add("--rate", type=float, default=200, help="events a second")
    add("--outage", type=float, default=10, help="most seconds that a part with no spare is down")
    add("--untimed", dest="timed", action="store_false", help="judge all but the time to recover")
    add("--lease", help="ZAPCORE_LEASE_SECONDS, instead of its default")
    add("--log", type=Path, help="a file for the output of all the processes")
    return parser.parse_args()


if __name__ == "__main__":
    main()
