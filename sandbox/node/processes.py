"""Warm Node processes. Node cannot fork, so each serves one owner's invocations, one at a time."""

import _socket
import logging
import os
import signal
import time
from collections.abc import Hashable, Iterator
from contextlib import contextmanager, suppress
from io import FileIO
from typing import Any, Literal

import gevent
from gevent.lock import Semaphore
from gevent.queue import Empty, LifoQueue

from sandbox import limits
from sandbox.channel import Channel, ProtocolError
from sandbox.inside import frames
from sandbox.node.program import find_node
from sandbox.node.starter import starter
from sandbox.parents import START_SECONDS, STOP_SECONDS, refusal
from sandbox.pool import SWEEP_SECONDS
from sandbox.spawning import Process
from zapcore.formats import jsonio
from zapcore.outcomes import Fail, Interrupted, Retry

logger = logging.getLogger(__name__)

type Purpose = Literal["scripts", "piece"]

PATIENCE = 0.1  # seconds to wait for a busy process, which is about what another takes to start
ENOUGH_FOR_QUICK_CODE = 3  # more would only each pay for starting and warming up
# Dozens at once would take the CPU from the worker, however nice each is.
_starts = Semaphore(max(1, (os.process_cpu_count() or 1) // 2))


class Node:
    def __init__(self, purpose: Purpose) -> None:
        """Raises Interrupted unless it starts."""
        self.is_fit = True
        self.last_used = time.monotonic()
        self.process: Process | None = None
        self.purpose = purpose
        self.has_code = False  # a piece's
        arguments = [str(find_node()), str(int(limits.MEMORY_MB))]
        ours, theirs = _socket.socketpair()
        reading, their_stderr = os.pipe()
        os.set_blocking(reading, False)
        self._stderr = FileIO(reading)
        self.channel = Channel(ours)
        try:
            if setback := self._start(arguments, theirs, their_stderr):
                starter.retire()
                logger.error("%s %s", setback.message, self._last_words())
                raise Interrupted(setback)
        except BaseException:
            self.stop()
            raise
        finally:
            theirs.close()
            os.close(their_stderr)

    def _start(
        self, arguments: list[str], theirs: _socket.socket, stderr: int
    ) -> Fail | Retry | None:
        deadline = time.monotonic() + START_SECONDS
        terms = {"mostPrinted": int(limits.PRINTED), "mostBytes": int(limits.OUTPUT_BYTES)}
        try:
            ends = self.channel, theirs
            self.process = starter.start(arguments, self.purpose, ends, stderr, deadline)
            self.channel.send(frames.BUNDLE, self.encode(terms), deadline)
            kind, reason = self.channel.receive(deadline)
        except ValueError as error:
            return refusal(str(error))
        except EOFError, ProtocolError:
            return Retry("The sandbox ended as it started. The server's log has the details.")
        except OSError as error:
            return Retry(f"The sandbox could not start: {error}.")
        return None if kind == frames.READY else refusal(reason.decode(errors="replace"))

    def encode(self, value: Any) -> bytes:
        return jsonio.dumps(value)

    def kill(self) -> None:
        self.is_fit = False
        if self.process and self.process.returncode is None:
            with suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal.SIGKILL)

    def cause_of_death(self) -> Literal["sandbox", "memory", "code"]:
        assert self.process
        words = self._last_words()
        if any(sign in words for sign in ("out of memory", "OOM", "bad_alloc")):
            return "memory"
        if self.is_fit and self.process.wait(STOP_SECONDS) == -signal.SIGKILL:
            return "sandbox"  # it cannot send that signal itself
        return "code"

    def stop(self) -> None:
        self.kill()
        self.channel.socket.close()
        self._stderr.close()

    def _last_words(self) -> str:
        with suppress(BlockingIOError, ValueError):  # or it is closed
            return os.read(self._stderr.fileno(), 8192).decode(errors="replace")
        return ""


class _Team:
    """One owner's processes."""

    def __init__(self) -> None:
        self.idle: LifoQueue[Node] = LifoQueue()
        self.users = 0
        self.busy = 0
        self.last_freed = 0.0
        self._is_starting = False

    def take(self, purpose: Purpose) -> Node:
        while True:
            try:
                node = self.idle.get(block=self.users > 1, timeout=PATIENCE)
            except Empty:
                is_moving = time.monotonic() - self.last_freed < PATIENCE
                if self._is_starting or (is_moving and self.busy >= ENOUGH_FOR_QUICK_CODE):
                    continue
                self._is_starting = True
                try:
                    with _starts:
                        return Node(purpose)
                finally:
                    self._is_starting = False
            if not node.channel.is_readable():
                return node
            node.stop()


class Nodes:
    def __init__(self) -> None:
        self.teams: dict[Hashable, _Team] = {}
        self._sweeping = False

    @contextmanager
    def node_for(self, owner: Hashable, purpose: Purpose = "scripts") -> Iterator[Node]:
        """`owner` names an account, and whatever else needs its own process, such as a bundle."""
        if (team := self.teams.get(owner)) is None:
            self.sweep(time.monotonic())
            team = self.teams[owner] = _Team()
            if not self._sweeping:
                self._sweeping = True
                gevent.spawn(self._sweep_until_empty)
        team.users += 1
        try:
            node = team.take(purpose)
            team.busy += 1
            try:
                yield node
            finally:
                team.busy -= 1
                node.last_used = team.last_freed = time.monotonic()
                if node.is_fit:
                    team.idle.put(node)
                else:
                    node.stop()
        finally:
            team.users -= 1

    def sweep(self, now: float) -> None:
        """Ends what has gone unused. `now` is on the monotonic clock."""
        idle = [(node, team) for team in self.teams.values() for node in team.idle.queue]
        idle.sort(key=lambda each: -each[0].last_used)
        for rank, (node, team) in enumerate(idle):
            if rank >= limits.IDLE_NODES or now - node.last_used >= limits.IDLE_SECONDS:
                team.idle.queue.remove(node)
                node.stop()
        self.teams = {key: it for key, it in self.teams.items() if it.users or it.idle.queue}

    def _sweep_until_empty(self) -> None:
        while self.teams:
            gevent.sleep(SWEEP_SECONDS)
            self.sweep(time.monotonic())
        self._sweeping = False


nodes = Nodes()
