"""Starts a program without forking.

gevent's Popen forks. In a worker that stops the loop while the page tables are copied, and each
page that the worker then writes to faults again.
"""

import os

import gevent
from gevent.event import Event
from gevent.monkey import get_original

_spawn = get_original("os", "posix_spawn")


def spawn(
    command: list[str], stdin: int, stderr: int | None = None, *, leads: bool = True
) -> Process:
    """It has an empty environment, no output, and a process group of its own if it `leads`.

    Not a session: the kernel may share the CPU between those whatever their niceness.
    """
    actions = [
        (os.POSIX_SPAWN_DUP2, stdin, 0),
        (os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_RDWR, 0),
        *([] if stderr is None else [(os.POSIX_SPAWN_DUP2, stderr, 2)]),
    ]
    if hasattr(os, "POSIX_SPAWN_CLOSEFROM"):  # the launchers close the rest too
        actions.append((os.POSIX_SPAWN_CLOSEFROM, 3))
    gevent.get_hub().loop.install_sigchld()
    apart = {"setpgroup": 0} if leads else {}
    return Process(_spawn(command[0], command, {}, file_actions=actions, **apart))


class Process:
    """A child of this one, which is reaped when it ends."""

    def __init__(self, pid: int) -> None:
        self.pid = pid
        self.returncode: int | None = None
        self._ended = Event()
        self._watcher = gevent.get_hub().loop.child(pid, ref=True)
        self._watcher.start(self._end)

    def wait(self, seconds: float | None = None) -> int | None:
        """None if it is still running then."""
        self._ended.wait(seconds)
        return self.returncode

    def _end(self) -> None:
        self.returncode = os.waitstatus_to_exitcode(self._watcher.rstatus)
        self._watcher.close()
        self._ended.set()
