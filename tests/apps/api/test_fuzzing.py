import os
import subprocess
import sys

import pytest

from tests.support.network import cut_off
from tests.support.stack import ROOT


@pytest.mark.slow
def test_schemathesis_finds_no_500_and_no_mismatch(db, tmp_path):
    """`db` has fetched PostgreSQL by now, which cannot be done from inside the namespace."""
    direct = {name: value for name, value in os.environ.items() if "proxy" not in name.lower()}
    command = cut_off([sys.executable, "-m", "tests.apps.api.fuzzing", tmp_path])
    assert subprocess.run(command, cwd=ROOT, env=direct).returncode == 0
