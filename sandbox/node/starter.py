"""Starts Node's processes, as copies of one launcher that stays ready: see inside/starter.py."""

import _socket
import os
import struct
from contextlib import closing

from gevent.lock import Semaphore

from sandbox.channel import Channel
from sandbox.inside import frames
from sandbox.parents import WRAPPER_SETTING, kernel, launch
from sandbox.spawning import Process


class Starter:
    def __init__(self) -> None:
        self.launcher: Process | None = None
        self._control: Channel | None = None
        self._launched_for: object = None
        self._turn = Semaphore()

    def start(
        self,
        arguments: list[str],
        purpose: str,
        ends: tuple[Channel, _socket.socket],
        stderr: int,
        deadline: float,
    ) -> Process:
        """Raises ValueError if it cannot be confined, and what a channel raises."""
        ours, theirs = ends
        if kernel() != "host" or os.environ.get(WRAPPER_SETTING, "").strip():
            return launch("launch_node", [*arguments, purpose], theirs, stderr)  # a sandbox each
        descriptors = struct.pack("2i", theirs.fileno(), stderr)
        with self._turn, closing(theirs):
            try:
                control = self._ready(arguments, deadline)
                attached = _socket.SOL_SOCKET, _socket.SCM_RIGHTS, descriptors
                control.socket.sendmsg([purpose.encode()], [attached])
                if (pid := int(control.receive(deadline)[1])) <= 0:
                    raise OSError("no process could be made")
            except BaseException:
                self.stop()
                raise
        process = Process(pid)
        ours.socket.send(b"!")
        return process

    def stop(self) -> None:
        if self._control:
            self._control.socket.close()
        self._control = None

    def _ready(self, arguments: list[str], deadline: float) -> Channel:
        wanted = os.getpid(), arguments
        if self._control and self._launched_for == wanted and not self._control.is_readable():
            return self._control
        self.stop()
        ours, theirs = _socket.socketpair()
        self._control, self._launched_for = (control := Channel(ours)), wanted
        with closing(theirs):
            self.launcher = launch("launch_node", arguments, theirs, leads=False)
        kind, reason = control.receive(deadline)
        if kind != frames.READY:
            raise ValueError(reason.decode(errors="replace"))
        return control

    def retire(self) -> None:
        """After a start has failed: its rules name files, which an upgrade may have replaced."""
        self._launched_for = None


starter = Starter()
