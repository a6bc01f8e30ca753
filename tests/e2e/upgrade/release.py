"""The last release, as it was shipped: its own source, Python and requirements."""

import fcntl
import shutil
import subprocess
from pathlib import Path
from typing import NamedTuple

from tests.support.stack import ROOT
from zapcore.launcher import conda

COMMIT, PYTHON = "5057023", "3.11"

# The release's sandbox needs this call. conda-forge builds Python without it, though libc has it.
MEMFD_CREATE = """
import ctypes, os

def memfd_create(name):
    return ctypes.CDLL(None).memfd_create(name.encode(), 1)

vars(os).setdefault("memfd_create", memfd_create)
"""


class Release(NamedTuple):
    source: Path
    python: Path

    @property
    def command(self):
        return [self.python, self.source / "manage.py"]


def fetch_release():
    """It is installed once, into the cache."""
    base_python = conda.fetch("python", PYTHON) / "python"
    folder = conda.cache_folder() / f"zapcore-{COMMIT}"
    release = Release(folder / "source", folder / "venv/bin/python")
    with open(f"{folder}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / ".complete").exists():
            shutil.rmtree(folder, ignore_errors=True)
            _unpack(release.source)
            _install(release, base_python)
            (folder / ".complete").touch()
    return release


def _unpack(source):
    source.mkdir(parents=True)
    archive = _run("git", "-C", ROOT, "archive", COMMIT)  # so the clone must not be shallow
    _run("tar", "-x", "-C", source, input=archive)


def _install(release, base_python):
    venv = release.python.parents[1]
    _run(base_python, "-m", "venv", venv)
    pins = (release.source / "requirements.txt").read_text().split()
    pins = [pin for pin in pins if not pin.startswith("gunicorn-h1c")]  # optional, and in C
    _run(release.python, "-m", "pip", "install", "--no-deps", *pins)
    (venv / f"lib/python{PYTHON}/site-packages/sitecustomize.py").write_text(MEMFD_CREATE)


def _run(*command, input=None):
    done = subprocess.run(command, input=input, capture_output=True, timeout=900)
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout
