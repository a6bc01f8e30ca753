"""Real Patroni, PgBouncer and Sentinels, as hosts in network namespaces."""

import json
import subprocess
import sys

import pytest

from benchmarks.failover.hosts import why_no_hosts
from tests.support.stack import ROOT

# By turns, so that each cluster mends while the other is struck.
FAULTS = ["kill-postgres", "kill-redis", "split-postgres", "cut-redis"]


@pytest.mark.slow
def test_nothing_is_lost_or_doubled_when_each_primary_is_killed_and_partitioned(tmp_path):
    if obstacle := why_no_hosts():
        pytest.skip(f"This machine cannot make hosts in network namespaces: {obstacle}")
    options = ["--untimed", "--rate=5", f"--log={tmp_path / 'cluster.log'}"]
    command = [sys.executable, "-m", "benchmarks.failover", *FAULTS, *options]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=900)
    print(done.stdout)
    assert done.returncode == 0, done.stderr
    verdict = json.loads(done.stdout.splitlines()[-1])
    assert (verdict["faults"], verdict["broken"]) == (len(FAULTS), {})
    assert verdict["events"] > 0 and verdict["hooks sent again"] > 0
