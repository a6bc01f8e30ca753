"""Where a measurement runs: a folder of its own and, if need be, a network of its own."""

import os
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

from sandbox.node.program import find_node
from tests.support.network import cut_off
from zapcore.launcher.home import Home
from zapcore.launcher.postgres import prepare_postgres
from zapcore.launcher.redis_server import prepare_redis

LEFT = "BENCHMARK_LEFT_NETWORK"


@contextmanager
def scratch_folder():
    """Under /var/tmp, since /tmp is often in memory, where fsync costs nothing."""
    with tempfile.TemporaryDirectory(prefix="zapcore-benchmark-", dir="/var/tmp") as folder:
        yield Path(folder)


def leave_network():
    """Start again with only loopback, in a namespace that holds nothing else."""
    if LEFT in os.environ:
        return
    with scratch_folder() as folder:  # fetches the servers while we still can
        prepare_postgres(Home(folder))
        prepare_redis(Home(folder))
        find_node()
    os.execvpe("unshare", cut_off(sys.orig_argv), os.environ | {LEFT: "1"})
