"""Hosts on one bridge, each a network namespace that ends with the process that holds it.

The bridge is in the caller's own namespace, which must be a private one.
"""

import os
import signal
import subprocess
from contextlib import contextmanager
from dataclasses import replace

from tests.support.network import cut_off, has_only_loopback
from tests.support.waiting import eventually
from zapcore.launcher.processes import Program

NETWORK = "10.77.0.0/24"
CLIENTS, ARBITER = "10.77.0.1", "10.77.0.2"  # both on the bridge
# PostgreSQL and PgBouncer refuse root. The processes end together, and their shared memory too.
AS_A_MACHINE = [
    *("unshare", "--map-user=1", "--map-group=1", "--ipc"),
    *("--pid", "--mount-proc", "--kill-child"),
]


def why_no_hosts():
    """What stops this machine from making them, or None."""
    links = "ip link add name bridge0 type bridge && ip link add name one type veth peer name two"
    command = cut_off(["sh", "-c", f'{links} && "$@" true', "sh", *AS_A_MACHINE])
    try:
        trial = subprocess.run(command, capture_output=True, text=True)
    except FileNotFoundError as error:
        return str(error)
    return f"status {trial.returncode}: {trial.stderr.strip()}" if trial.returncode else None


def make_bridge():
    assert has_only_loopback()
    _ip("link add bridge0 address 02:00:00:00:00:01 up type bridge")
    for address in (CLIENTS, ARBITER):
        _ip(f"address add {address}/24 dev bridge0")


class Host:
    def __init__(self, name, number):
        self.name, self.address = name, f"10.77.0.{number}"
        command = ["unshare", "--net", "sleep", "infinity"]
        self.process = Program(name, command, stop_signal=signal.SIGKILL).start()
        namespace = f"/proc/{self.process.pid}/ns/net"
        eventually(lambda: os.readlink(namespace) != os.readlink("/proc/self/ns/net"))
        self._enter = ["nsenter", f"--net={namespace}"]
        _ip(f"link add {name} up master bridge0 type veth peer name eth0 netns {self.process.pid}")
        for words in ("link set lo up", "link set eth0 up", f"addr add {self.address}/24 dev eth0"):
            _ip(words, self._enter)

    def inside(self, program):
        return replace(program, command=[*self._enter, *program.command])

    @contextmanager
    def cut(self):
        """Every packet to or from it is lost, and nobody is told."""
        _ip(f"link set {self.name} nomaster")
        yield
        _ip(f"link set {self.name} master bridge0")

    @contextmanager
    def split(self):
        """It hears only clients, so it goes on as a primary while the others choose another."""
        _ip(f"route add {CLIENTS}/32 dev eth0", self._enter)
        _ip(f"route replace blackhole {NETWORK}", self._enter)
        yield
        _ip(f"route replace {NETWORK} dev eth0", self._enter)
        _ip(f"route del {CLIENTS}/32", self._enter)


def _ip(words, enter=()):
    subprocess.run([*enter, "ip", *words.split()], check=True)
