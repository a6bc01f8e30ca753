"""Starts a warm parent, and has it fork children ahead of need."""

import _socket
import logging
import marshal
import os
import shlex
import shutil
import signal
import sys
import time
from collections import deque
from collections.abc import Hashable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import gevent

from sandbox import limits
from sandbox.bundles import Bundle
from sandbox.channel import Channel, ProtocolError
from sandbox.inside import frames
from sandbox.spawning import Process, spawn
from zapcore.outcomes import Fail, Retry
from zapcore.runtime.limits import MB, TIMEOUT_SECONDS

logger = logging.getLogger(__name__)

WRAPPER_SETTING = "ZAPCORE_SANDBOX_WRAPPER"
KERNEL_SETTING = "ZAPCORE_SANDBOX_KERNEL"
START_SECONDS = 30
STOP_SECONDS = 5
FEWEST_SPARES = 2  # one is ready while the last one's successor is being forked
MOST_SPARES = 8
MOST_KEPT = 16

_NOBODY = bytes(4)


class Child(NamedTuple):
    number: bytes  # not a process id, which a wrapper's namespace would make meaningless here
    channel: Channel


class Parent:
    def __init__(self, bundle: Bundle) -> None:
        self.users = 0
        self.last_used = time.monotonic()
        self.process: Process | None = None
        self._spares: deque[Child] = deque()
        self._kept: list[tuple[Hashable, Child]] = []  # by owner, the last used last
        self._forked = 0
        self._stopped = False
        ours, theirs = _socket.socketpair()
        self._control = Channel(ours)
        self._starting = gevent.spawn(self._start, bundle, theirs)

    def await_start(self) -> Fail | Retry | None:
        """Why it cannot be used, if it cannot."""
        setback: Fail | Retry | None = self._starting.get()
        return setback

    def has_died(self) -> bool:
        """A parent that was refused has not: it stays, so that it is not started at every run."""
        if not self._starting.ready() or isinstance(self._starting.value, Fail):
            return False
        return self._stopped or self._control.is_readable()

    def take_child(self, owner: Hashable = None) -> Child:
        """One that was kept for this owner, or else one that has run nothing."""
        for index in reversed(range(len(self._kept) if owner else 0)):
            if self._kept[index][0] == owner:
                if not (child := self._kept.pop(index)[1]).channel.is_readable():
                    return child
                self._discard(child)
        while self._spares:
            if not (child := self._spares.popleft()).channel.is_readable():
                return child
            self._discard(child)  # the kernel killed it for memory, or it was never forked
        return self._fork()

    def replace(self, child: Child) -> None:
        """So there are as many spares as there have lately been invocations at once."""
        if len(self._spares) < MOST_SPARES and not self._stopped:
            child.channel.socket.close()
            self._spares.append(self._fork(ending=child.number))
        else:
            self._discard(child)

    def keep(self, child: Child, owner: Hashable) -> None:
        """Forking and ending a process cost several times what a short script does."""
        if self._stopped:
            self._discard(child)
            return
        self._kept.append((owner, child))
        if len(self._kept) > MOST_KEPT:
            self.replace(self._kept.pop(0)[1])
        elif len(self._spares) < FEWEST_SPARES:
            self._spares.append(self._fork())

    def kill(self, child: Child) -> None:
        self._order(child.number + _NOBODY)

    def trim(self, keep: int = FEWEST_SPARES) -> None:
        while self._kept:
            self._discard(self._kept.pop()[1])
        while len(self._spares) > keep:
            self._discard(self._spares.pop())

    def stop(self) -> None:
        """It exits when its socket closes, and its children die with it."""
        if not self._stopped:
            self._stopped = True
            gevent.spawn(self._reap)
            self.trim(keep=0)

    def _discard(self, child: Child) -> None:
        child.channel.socket.close()
        self.kill(child)

    def _start(self, bundle: Bundle, theirs: _socket.socket) -> Fail | Retry | None:
        deadline = time.monotonic() + START_SECONDS
        terms = (
            int(max(limits.SECONDS, TIMEOUT_SECONDS)),
            int(limits.PRINTED),
            int(limits.OUTPUT_BYTES),
        )
        setback: Fail | Retry
        try:
            self.process = launch("launch", [str(limits.MEMORY_MB * MB)], theirs)
            order = marshal.dumps((dict(bundle.files), bundle.preload, *terms))
            self._control.send(frames.BUNDLE, order, deadline)
            kind, reason = self._control.receive(deadline)
            if kind == frames.READY:
                self._spares.extend(self._fork() for _ in range(FEWEST_SPARES))
                return None
            setback = refusal(reason.decode(errors="replace"))
        except ValueError as error:
            setback = refusal(str(error))
        except EOFError, ProtocolError:
            setback = Retry("The sandbox ended as it started. The server's log has the details.")
        except OSError as error:
            setback = Retry(f"The sandbox could not start: {error}.")
        finally:
            theirs.close()
        logger.error("%s", setback.message)
        self.stop()
        return setback

    def _fork(self, ending: bytes = _NOBODY) -> Child:
        ours, theirs = _socket.socketpair()
        self._forked = self._forked % 0xFFFFFFFF + 1
        child = Child(self._forked.to_bytes(4), Channel(ours))
        descriptor = theirs.fileno().to_bytes(4, sys.byteorder)
        self._order(ending + child.number, (_socket.SOL_SOCKET, _socket.SCM_RIGHTS, descriptor))
        theirs.close()
        return child

    def _order(self, order: bytes, *attached: tuple[int, int, bytes]) -> None:
        try:
            self._control.socket.sendmsg([order], attached)
        except OSError:  # it is dead, or hundreds of orders behind
            self.stop()

    def _reap(self) -> None:
        self._starting.join()
        self.trim(keep=0)
        self._control.socket.close()
        if (process := self.process) and process.wait(STOP_SECONDS) is None:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()


def launch(
    module: str,
    arguments: list[str],
    channel: _socket.socket,
    stderr: int | None = None,
    *,
    leads: bool = True,
) -> Process:
    """Starts a module of `inside` that confines itself. Raises ValueError for a bad setting."""
    start = (
        f"import os, sys; os.chdir('/'); sys.path.append({str(Path(__file__).parents[1])!r});"
        f"from sandbox.inside.{module} import main; main({_runsc()!r})"
    )
    command = _wrapped([sys.executable, "-I", "-c", start, *arguments])
    process = spawn(command, channel.fileno(), stderr, leads=leads)
    channel.close()
    return process


def kernel() -> str:
    return os.environ.get(KERNEL_SETTING, "").strip().lower() or "host"


def _runsc() -> str:
    """Empty only if the host's kernel is asked for."""
    if kernel() not in ("host", "gvisor"):
        raise ValueError(f"{KERNEL_SETTING} must be host or gvisor")
    return "" if kernel() == "host" else _program("runsc", KERNEL_SETTING)


def _wrapped(command: list[str]) -> list[str]:
    """The command that starts a runtime's process inside the operator's stronger isolation."""
    try:
        wrapper = shlex.split(os.environ.get(WRAPPER_SETTING, ""))
    except ValueError as error:
        raise ValueError(f"{WRAPPER_SETTING} is not a command: {error}") from None
    return [_program(wrapper[0], WRAPPER_SETTING), *wrapper[1:], *command] if wrapper else command


def _program(name: str, setting: str) -> str:
    if not (found := shutil.which(name)):
        raise ValueError(f"{name} was not found, which {setting} asks for")
    return os.path.abspath(found)


def refusal(reason: str) -> Fail:
    return Fail(f"This server cannot confine code, so it runs none: {reason.rstrip('.')}.")
