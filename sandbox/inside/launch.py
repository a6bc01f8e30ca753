"""Gives up files and privileges for good, and then becomes the warm parent.

The libraries that this needs are large, so the parent is a new interpreter that never loads them.
"""

import ctypes
import errno
import os
import resource
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import Any, NoReturn
lazy import sysconfig

import tzdata
lazy import pyseccomp as seccomp

from sandbox.inside import frames
lazy from sandbox.inside import gvisor

# pyseccomp's search for its libraries runs ldconfig twice, and is a quarter of this program's time.
ctypes.util = sys.modules["ctypes.util"] = ModuleType("ctypes.util")  # type: ignore[attr-defined]
vars(sys.modules["ctypes.util"]).update(find_library={"seccomp": "libseccomp.so.2"}.get)

PACKAGE = Path(__file__).parents[1]
TIME_ZONES = Path(tzdata.__file__).parent / "zoneinfo"
# Code by Zapier has Beautiful Soup. These are it and what it imports, all pure Python.
_OFFERED = ("bs4", "soupsieve", "typing_extensions")
LANDLOCK = "Landlock (Linux 5.13 or later, with it enabled)"
OPEN_FILES = 64
# Code that has filled its memory still needs stack, in order to free it and say so.
_LIBRARIES_AND_STACK = 32 << 20

# Names that an architecture lacks are left out of its filter.
_FOR_ALL = """
    read write close lseek pread64 getdents64 fstat newfstatat stat lstat statx getcwd
    brk mmap munmap mremap mprotect
    clock_gettime clock_getres gettimeofday time nanosleep clock_nanosleep sched_yield
    rt_sigaction rt_sigprocmask rt_sigreturn restart_syscall exit exit_group
    getrandom getpid gettid getuid geteuid getgid getegid uname
"""
_FOR_THE_PARENT = """
    clone fork set_robust_list kill wait4 recvmsg getsockname getppid
    prctl prlimit64 setpriority
"""
_NOT_READING = os.O_ACCMODE | os.O_CREAT | os.O_TRUNC | os.O_PATH
_F_GETFD, _F_SETFD = 1, 2
_FUTEX_PRIVATE = 128
_CAPABILITY_VERSION_3 = 0x20080522


def main(runsc: str = "") -> None:
    memory = int(sys.argv[1])
    with needing("beautifulsoup4"):
        offered = list(map(_place_of, _OFFERED))
    with needing("libseccomp"):
        places = map(str, (TIME_ZONES, *offered))
        command = python_command("parent", *_compile_filters(), *places)
    limits = resource_limits(memory, memory + _LIBRARIES_AND_STACK)
    if runsc:
        enter_gvisor(runsc, command, limits, [TIME_ZONES, *offered])
    confine(limits, lambda: _restrict_files(command[0], offered))
    os.execve(command[0], command, {})


def _place_of(module: str) -> Path:
    """A package's folder, or a module's file."""
    if not ((spec := find_spec(module)) and spec.origin):
        raise ModuleNotFoundError(module)
    return Path(spec.origin.removesuffix("/__init__.py"))


def python_command(module: str, *arguments: str) -> list[str]:
    python = os.path.realpath(sys._base_executable)  # type: ignore[attr-defined]
    # The package is named by hand because the folder above it can no longer be listed.
    start = (
        f"import sys; sys.modules['sandbox'] = package = type(sys)('sandbox');"
        f"package.__path__ = [{str(PACKAGE)!r}]; from sandbox.inside.{module} import main; main()"
    )
    return [python, "-ISB", "-Xutf8", "-c", start, *arguments]


def enter_gvisor(
    runsc: str, command: list[str], limits: dict[int, int], shown: list[Path], *libraries: Path
) -> NoReturn:
    """For a `python_command`, which can read Python's files, shared libraries and those `shown`."""
    library = Path(sysconfig.get_path("stdlib")).resolve()
    folders = [*_library_folders(f"{sys.base_prefix}/lib"), Path("/lib64"), *libraries]
    folders = [folder.resolve() for folder in folders if folder.is_dir()]
    shown = [Path(command[0]), library, PACKAGE, Path("/etc/ld.so.cache"), *folders, *shown]
    inner = [each for folder in folders for each in folder.iterdir()]
    hidden = [
        each
        for each in (*inner, *library.glob("*-packages"))
        if each.is_dir(follow_symlinks=False) and each not in shown
    ]
    hidden += [Path("/proc"), Path("/sys")]
    with needing("gVisor, and the right to make namespaces"):
        gvisor.enter(runsc, command, shown, hidden, limits)
    sys.exit()


@contextmanager
def needing(need: str) -> Iterator[None]:
    """Tells the worker what is lacking, and exits."""
    try:
        yield
    except Exception as error:
        reason = f"it needs {need}, and got: {' '.join(str(error).split())}"
        frames.write(0, frames.REFUSED, reason.encode())
        sys.exit()


def confine(limits: dict[int, int], restrict_files: Callable[[], None]) -> None:
    """All but the filter on system calls."""
    descriptors = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    with needing("resource limits"):
        for kind, most in limits.items():
            resource.setrlimit(kind, (most, most))
    with suppress(OSError):  # a wrapper may hide /proc
        Path("/proc/self/oom_score_adj").write_text("1000")
    with needing(LANDLOCK):
        restrict_files()
    os.closerange(3, descriptors)
    with needing("to drop its capabilities"):
        _drop_capabilities()


def add(rules: Any, action: int, names: str, *conditions: Any) -> None:
    for name in names.split():
        if (number := seccomp.resolve_syscall(seccomp.Arch.NATIVE, name)) >= 0:
            rules.add_rule(action, number, *conditions)


def allow_list(names: str) -> Any:
    """A filter that allows these system calls, and those that every runtime needs."""
    allow, masked = seccomp.ALLOW, seccomp.MASKED_EQ
    rules = seccomp.SyscallFilter(seccomp.ERRNO(errno.EPERM))
    add(rules, allow, _FOR_ALL + names)
    add(rules, allow, "open", seccomp.Arg(1, masked, _NOT_READING, 0))
    add(rules, allow, "openat", seccomp.Arg(2, masked, _NOT_READING, 0))
    add(rules, allow, "futex", seccomp.Arg(1, masked, _FUTEX_PRIVATE, _FUTEX_PRIVATE))
    for command in (_F_GETFD, _F_SETFD):
        add(rules, allow, "fcntl", seccomp.Arg(1, seccomp.EQ, command))
    return rules


def export(rules: Any) -> str:
    reading, writing = os.pipe()  # the kernel's longest filter fits in its buffer
    with open(writing, "wb") as pipe:
        rules.export_bpf(pipe)
    with open(reading, "rb") as pipe:
        return pipe.read().hex()


def _compile_filters() -> list[str]:
    """The parent's allow-list, and the short list that each child then takes away from it."""

    parent, child = allow_list(_FOR_THE_PARENT), seccomp.SyscallFilter(seccomp.ALLOW)
    add(child, seccomp.ERRNO(errno.EPERM), _FOR_THE_PARENT)
    return [export(parent), export(child)]


def resource_limits(data_bytes: int, address_bytes: int | None) -> dict[int, int]:
    limits = {resource.RLIMIT_DATA: data_bytes, resource.RLIMIT_NOFILE: OPEN_FILES}
    if address_bytes is not None:
        limits[resource.RLIMIT_AS] = address_bytes
    return limits | {resource.RLIMIT_CORE: 0}


def _restrict_files(python: str, offered: list[Path]) -> None:
    from landlock import FSAccess, Ruleset

    rules = Ruleset()
    library = Path(sysconfig.get_path("stdlib"))
    rules.allow(library, rules=FSAccess.READ_DIR)
    folders = filter(Path.is_dir, offered)
    rules.allow(PACKAGE, TIME_ZONES, *folders, rules=FSAccess.READ_DIR | FSAccess.READ_FILE)
    readable = [path for path in library.iterdir() if not path.name.endswith("-packages")]
    readable += [Path("/etc/ld.so.cache"), *offered]
    rules.allow(*filter(Path.exists, readable), rules=FSAccess.READ_FILE)
    rules.allow(
        python,
        *shared_libraries(f"{sys.base_prefix}/lib"),
        rules=FSAccess.READ_FILE | FSAccess.EXECUTE,
    )
    rules.apply()


def shared_libraries(own_folder: str) -> Iterator[str]:
    for folder in _library_folders(own_folder):
        for entry in os.scandir(folder):
            if ".so" in entry.name and entry.is_file():
                # Half of them are links to a neighbour, which has its own rule.
                target = os.readlink(entry) if entry.is_symlink() else "/"
                if "/" in target or ".so" not in target:
                    yield entry.path


def _library_folders(own_folder: str) -> list[Path]:
    """A runtime's own, and those of the ones that Python has loaded, which are the system's."""
    mapped = (line.partition("/")[2] for line in Path("/proc/self/maps").read_text().splitlines())
    folders = {os.path.dirname(f"/{path}") for path in mapped if ".so" in path}
    return [Path(folder) for folder in folders | {own_folder} if os.path.isdir(folder)]


def _drop_capabilities() -> None:
    """Landlock has set no_new_privs, so not even root gets them back at the exec."""
    header, none = (ctypes.c_uint32 * 2)(_CAPABILITY_VERSION_3, 0), (ctypes.c_uint32 * 6)()
    if ctypes.CDLL(None, use_errno=True).capset(header, none):
        raise OSError(os.strerror(ctypes.get_errno()))
