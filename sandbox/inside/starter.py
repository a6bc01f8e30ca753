"""Copies a launcher that has done its preparing, which is most of its work, for each process."""

import _socket
import ctypes
import os
import signal
import sys

import pyseccomp as seccomp

from sandbox.inside import frames

_CLONE_PARENT = 0x8000  # each copy is the worker's own child, as if the worker had started it
_DESCRIPTORS = (0, 2)  # the channel, and standard error


def await_turn() -> str:
    """Returns only in a copy, with the worker's word for it. The original ends with its channel."""
    control, call = _socket.socket(fileno=os.dup(0)), ctypes.PyDLL(None).syscall
    number = seccomp.resolve_syscall(seccomp.Arch.NATIVE, "clone")
    arguments = [ctypes.c_long(it) for it in (number, _CLONE_PARENT | signal.SIGCHLD, 0, 0, 0, 0)]
    os.setsid()  # in the worker's session, Node would use up the worker's share of the CPU
    frames.write(0, frames.READY, b"")
    while True:
        word, attached, *_ = control.recvmsg(64, _socket.CMSG_SPACE(4 * len(_DESCRIPTORS)))
        if not word:
            sys.exit()
        descriptors = memoryview(attached[0][2]).cast("i")
        if (pid := call(*arguments)) == 0:
            break
        for descriptor in descriptors:
            os.close(descriptor)
        frames.write(0, frames.READY, str(pid).encode())
    control.close()
    os.setpgid(0, 0)
    for descriptor, place in zip(descriptors, _DESCRIPTORS, strict=True):
        os.dup2(descriptor, place)
    if not os.read(0, 1):  # it must not end before the worker watches for that
        os._exit(0)
    return word.decode()
