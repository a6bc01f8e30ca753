"""Kill and partition the primaries of PostgreSQL and Redis under load, and time each recovery.

It prints a line for each fault and then a JSON verdict, and exits with 1 if a promise was broken.
"""

import argparse
import json
import os
import sys
import time
from functools import partial
from itertools import islice, product
from pathlib import Path

import psutil
import uvloop

from benchmarks.chaos.__main__ import Chaos
from benchmarks.chaos.faults import Blow, killed
from benchmarks.chaos.verdict import RECOVERY_SECONDS, judge
from benchmarks.failover import demotion
from benchmarks.failover.cluster import SERVERS, SETTLING_SECONDS, ReplicatedCluster, find_servers
from benchmarks.failover.hosts import Host
from benchmarks.scratch import leave_network, scratch_folder
from tests.support.waiting import eventually

DEMOTION_SECONDS = 15
STRIKES = {"kill": lambda host: killed(host.server), "cut": Host.cut, "split": Host.split}
FAULTS = [f"{kind}-{server}" for server, kind in product(SERVERS, STRIKES)]


class Failovers(Chaos):
    def __init__(self, cluster, options):
        super().__init__(cluster, options)
        self.figures, self.exited = [], []

    def _start(self):
        super()._start()
        # A role that is still starting when PostgreSQL goes away would exit, as it should.
        for beat in (self.beat, self.cluster.add_role("beat", "spare-beat")):
            eventually(partial(_uses_redis, beat), SETTLING_SECONDS)
        eventually(lambda: self.cluster.count_workers() == len(self.workers), SETTLING_SECONDS)

    def _strike_all(self):
        eventually(lambda: len(self.traffic.done) >= self.options.rate, SETTLING_SECONDS)
        for fault in self.options.faults:
            self._strike(fault)
        self.exited = [it.name for it in self.cluster.services if it.process.poll() is not None]

    def _strike(self, fault):
        """The victim stays away until its successor has done all the work."""
        kind, server = fault.split("-")
        find = self.cluster.primary_redis if server == "redis" else self.cluster.primary_database
        # The other cluster's repairs load the disk, which would spoil a timing.
        for each in SERVERS if self.options.timed else [server]:
            self.cluster.wait_for_spares(each)
        host = eventually(find, SETTLING_SECONDS)
        with STRIKES[kind](host):
            blow = Blow(kind.replace("split", "cut"), host.name, 0, time.time())
            self.blows.append(blow)
            eventually(lambda: find() not in (host, None), SETTLING_SECONDS)
            promoted, number = time.time(), len(self.traffic.offered)
            resumed = eventually(lambda: self._first_done_from(number), SETTLING_SECONDS)
            self._wait_for_all_offered()
            moments = {"promoted": promoted, "resumed": resumed, "caught up": time.time()}
        blow.mended, blow.recovered = time.time(), resumed
        seconds = {name: round(at - blow.began, 1) for name, at in moments.items()}
        self.figures.append((fault, seconds))
        print(fault, host.name, json.dumps(seconds), flush=True)

    def _first_done_from(self, number):
        done = self.traffic.done.copy()
        return min((at for each, at in done.items() if each >= number), default=None)

    def _wait_for_all_offered(self):
        offered = set(self.traffic.offered.copy())

        def all_done():
            left = sorted(offered - self.traffic.done.keys())
            assert not left, f"These events have not run to their end: {left[:20]}"
            return True

        eventually(all_done, SETTLING_SECONDS)


def _uses_redis(role):
    sockets = psutil.Process(role.process.pid).net_connections("tcp4")
    return any(each.raddr and each.raddr.port == 6379 for each in sockets)


def main():
    options = parse_arguments()
    find_servers()
    leave_network()
    for name in list(os.environ):
        if name.startswith("ZAPCORE_") and name != "ZAPCORE_CACHE":
            del os.environ[name]
    os.environ.pop("DATABASE_URL", None)  # never load a real stack
    too_slow = []
    if options.timed:
        with scratch_folder() as folder:
            seconds = demotion.seconds_to_recover(folder)
        print(f"demote-redis, behind a fixed address: resumed in {seconds:.1f} s", flush=True)
        too_slow += ["demote-redis"] if seconds > DEMOTION_SECONDS else []
    with scratch_folder() as folder:
        run = Failovers(cluster := ReplicatedCluster(folder), options)
        try:
            stored = uvloop.run(run.run())
        finally:
            run.discard()
            if options.log:
                options.log.write_text(cluster.output())
    broken, allowed = judge(run.traffic, stored, run.blows)
    broken.pop("slow recovery", None)
    if options.timed:
        too_slow += [name for name, it in run.figures if it["resumed"] > RECOVERY_SECONDS]
    broken |= {kind: cases for kind, cases in (("slow", too_slow), ("exited", run.exited)) if cases}
    for kind, cases in broken.items():
        print(kind, *islice(cases, 3), sep="\n  ", file=sys.stderr)
    verdict = {
        "events": len(run.traffic.accepted),
        "hooks sent again": run.traffic.resent,
        "faults": len(run.blows),
        "allowed repeats": allowed,
        "broken": {kind: len(cases) for kind, cases in broken.items()},
    }
    print(json.dumps(verdict))
    sys.exit(bool(broken))


def parse_arguments():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.failover", description=__doc__)
    add = parser.add_argument
    add("faults", nargs="*", choices=FAULTS, default=FAULTS, help="by default, all")
    add("--rate", type=float, default=30, help="events a second")
    add("--untimed", dest="timed", action="store_false", help="judge all but the time to recover")
    add("--log", type=Path, help="a file for the output of all the processes")
    parser.set_defaults(seed=1, events=0)
    return parser.parse_args()


if __name__ == "__main__":
    main()
