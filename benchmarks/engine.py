"""What a workload can ask of zapcore or of a peer."""

import json
import subprocess
import sys
import time
from abc import ABC, abstractmethod
from collections import Counter
from contextlib import suppress
from functools import partial
from pathlib import Path

import psutil

FAULTS = ("missing", "duplicates", "wrong_mappings", "non_2xx", "send_errors", "timed_out")
LOAD_SCRIPT = Path(__file__).with_name("load.py")
SETTLE_SECONDS = 3
SERVERS = ("postgres", "redis-server")


def pick(report, *names):
    """Those figures, and every fault that occurred: speed means nothing beside a lost run."""
    faults = {name: report[name] for name in FAULTS if report.get(name)}
    return {name: report[name] for name in names} | faults


def median_of(reports):
    """Of three, by speed, with the faults of them all."""
    slowest, median, fastest = sorted(reports, key=lambda report: report["runs_per_s"])
    faults = {name: sum(report[name] for report in reports) for name in FAULTS}
    return median | faults | {"slowest": slowest["runs_per_s"], "fastest": fastest["runs_per_s"]}


def _megabytes(field, process):
    try:
        return getattr(process.memory_full_info(), field) / 1e6
    except psutil.AccessDenied:  # a server of another user, or a confined child
        return process.memory_info().rss / 1e6


class Engine(ABC):
    """Runs the benchmark's Zap for two accounts, at `hook` and `quiet_hook`."""

    name: str
    hook: str
    quiet_hook: str

    def __init__(self, folder, options):
        self.folder, self.options = folder, options
        self.mock_url = f"http://127.0.0.1:{options.mock_port}"

    @abstractmethod
    def start(self): ...

    @abstractmethod
    def stop(self): ...

    def settle(self):
        """Wait until it is idle."""
        time.sleep(SETTLE_SECONDS)

    @abstractmethod
    def crash(self):
        """kill -9 everything but PostgreSQL and Redis, and start it again."""

    @abstractmethod
    def roles(self):
        """A (name, psutil.Process) for each of the engine's top processes."""

    def load(self, script=LOAD_SCRIPT, /, **arguments):
        """Run load.py, with `delay_ms=500` for `--delay-ms 500`, and return its report."""
        command = self.load_command(script, **arguments)
        return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)

    def load_command(self, script=LOAD_SCRIPT, /, **arguments):
        arguments = {"hook": self.hook, "port": self.options.mock_port} | arguments
        command = [sys.executable, "-P", script]
        for name, value in arguments.items():
            command.append("-n" if name == "n" else "--" + name.replace("_", "-"))
            command += value if isinstance(value, list) else [str(value)]
        return command

    def throughput(self, n, **arguments):
        """The median of three runs after a warm-up, with that run's CPU seconds by process."""
        self.load(n=max(n // 4, 1), **arguments)
        runs = []
        for _ in range(3):
            before = self.cpu_seconds()
            report = self.load(n=n, **arguments)
            spent = self.cpu_seconds() - before + Counter(harness=report["harness_cpu_s"])
            runs.append(report | {f"cpu_s {role}": round(s, 2) for role, s in spent.items()})
        median = median_of(runs)
        cpu = sorted(name for name in median if name.startswith("cpu_s "))
        return pick(median, "runs_per_s", "slowest", "fastest", "ack_p50_ms", *cpu)

    def cpu_seconds(self):
        return self._sum_by_role(lambda process: sum(process.cpu_times()[:4]))

    def memory(self):
        """Megabytes, without PostgreSQL and Redis.

        A page that forks share is resident in each, and its proportional size is split among them.
        """
        figures = {}
        for label, field in (("mb", "rss"), ("proportional mb", "pss")):
            sizes = self._sum_by_role(partial(_megabytes, field))
            own = {
                f"{label} {role}": round(mb) for role, mb in sizes.items() if role not in SERVERS
            }
            figures |= {f"{label} in all": sum(own.values()), **own}
        return figures

    def _sum_by_role(self, measure):
        totals, roles = Counter(), self.roles()
        tops = {process for _, process in roles}
        for role, top in roles:
            pending = [top]
            while pending:
                process = pending.pop()
                with suppress(psutil.NoSuchProcess):
                    totals[role] += measure(process)
                    pending += set(process.children()) - tops
        return totals
