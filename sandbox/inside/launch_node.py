"""Gives up files, privileges and most system calls for good, and then becomes Node."""

import ctypes
import errno
import os
import signal
import sys
from pathlib import Path
lazy import json

lazy import pyseccomp as seccomp
lazy from landlock import FSAccess, Ruleset

from sandbox.inside.launch import (
    LANDLOCK,
    PACKAGE,
    add,
    allow_list,
    confine,
    enter_gvisor,
    export,
    needing,
    python_command,
    resource_limits,
    shared_libraries,
)
lazy from sandbox.inside.filtered import PROGRAM
lazy from sandbox.inside.starter import await_turn

_SCRIPTS = PACKAGE / "inside" / "node"
_NICENESS = 15  # many may be loading their code at once
_OPTIONS = {
    "scripts": ["--single-threaded-gc", "--no-incremental-marking"],  # a tenth off each new realm
    # With those, V8 refuses the compiled code that Node has for its own modules: 50 ms to a piece.
    "piece": ["--min-semi-space-size=4"],
}
# V8 maps 512 MB for compiled code at once. The rest is for threads' stacks and young objects.
_OWN_MEGABYTES = 512 + 96
_MAPPED_BYTES = 512 << 20  # Node itself, and what V8 still reserves
_FOR_NODE = """
    access faccessat faccessat2 arch_prctl set_tid_address set_robust_list rseq sigaltstack
    madvise sched_getaffinity getrusage sysinfo capget readv writev poll ppoll pipe2 eventfd2
    epoll_create1 epoll_ctl epoll_wait epoll_pwait
"""
_CLONE_THREAD = 0x10000
_F_GETFL, _F_SETFL = 3, 4
_FIONBIO = 0x5421
_PR_SET_PDEATHSIG = 1


def main(runsc: str = "") -> None:
    """With no purpose among its arguments, it stays, and a copy goes on for each that is asked."""
    node, megabytes, purpose = Path(sys.argv[1]), int(sys.argv[2]), "".join(sys.argv[3:])
    if not runsc:
        os.nice(_NICENESS)
    libraries = str(node.parents[1] / "lib")
    data = (megabytes + _OWN_MEGABYTES) << 20
    _die_with_worker()
    with needing("libseccomp"):
        rules = _compile_filter()
    if runsc:
        command, environment = _command(node, megabytes, libraries, purpose)
        # gVisor does not limit what is written to, so V8 must reserve little beyond that.
        command.insert(1, "--disable-wasm-trap-handler")
        terms = json.dumps(
            [
                export(_allow_becoming(rules, PROGRAM)),
                command,
                environment | {"MALLOC_ARENA_MAX": "1"},
            ]
        )
        limits = resource_limits(data, data + _MAPPED_BYTES)
        enter_gvisor(runsc, python_command("filtered", terms), limits, [node], Path(libraries))
    with needing(LANDLOCK):
        files = _rules_on_files(node, libraries)
    if not purpose:
        purpose = await_turn()
        _die_with_worker()
    command, environment = _command(node, megabytes, libraries, purpose)
    # V8 reserves far more address space than it uses, so only what is written to can be limited.
    confine(resource_limits(data, None), files.apply)
    program = os.open(node, os.O_RDONLY)
    with needing("the kernel's seccomp filters"):
        _allow_becoming(rules, program).load()
    os.execve(program, command, environment)


def _die_with_worker() -> None:
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL, 0, 0, 0)


def _command(
    node: Path, megabytes: int, libraries: str, purpose: str
) -> tuple[list[str], dict[str, str]]:
    options = [
        f"--max-old-space-size={megabytes}",
        "--max-semi-space-size=16",
        "--v8-pool-size=1",
        *_OPTIONS[purpose],
        "--no-addons",
        "--no-warnings",
        "--disable-sigusr1",
        "--preserve-symlinks",  # or it would look at each folder above its scripts
        "--preserve-symlinks-main",
    ]
    environment = {
        "LD_LIBRARY_PATH": libraries,
        "OPENSSL_CONF": "",
        "TZ": "UTC",
        "LANG": "en_US.UTF-8",
        "UV_THREADPOOL_SIZE": "1",
    }
    return [str(node), *options, str(_SCRIPTS / "main.js"), purpose], environment


def _allow_becoming(rules: seccomp.SyscallFilter, program: int) -> seccomp.SyscallFilter:
    add(rules, seccomp.ALLOW, "execveat", seccomp.Arg(0, seccomp.EQ, program))
    return rules


def _compile_filter() -> seccomp.SyscallFilter:
    allow, argument, equals, masked = seccomp.ALLOW, seccomp.Arg, seccomp.EQ, seccomp.MASKED_EQ
    rules = allow_list(_FOR_NODE)
    add(rules, allow, "clone", argument(0, masked, _CLONE_THREAD, _CLONE_THREAD))
    add(rules, seccomp.ERRNO(errno.ENOSYS), "clone3")  # a filter cannot read its flags
    add(rules, allow, "prlimit64", argument(0, equals, 0), argument(2, equals, 0))
    add(rules, allow, "fcntl", argument(1, equals, _F_GETFL))
    add(rules, allow, "fcntl", argument(1, equals, _F_SETFL), argument(2, masked, os.O_ASYNC, 0))
    add(rules, allow, "ioctl", argument(1, equals, _FIONBIO))
    return rules


def _rules_on_files(node: Path, libraries: str) -> Ruleset:
    rules = Ruleset()
    readable = filter(Path.exists, [_SCRIPTS, Path("/etc/ld.so.cache")])
    rules.allow(*readable, rules=FSAccess.READ_FILE)
    rules.allow(node, *shared_libraries(libraries), rules=FSAccess.READ_FILE | FSAccess.EXECUTE)
    return rules
