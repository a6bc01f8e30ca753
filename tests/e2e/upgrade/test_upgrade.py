"""A home is filled by the last release, and all that it holds is finished by this code.

A scenario is a generator. Up to its `yield` it runs on the release, and after it on this code.
"""

import shutil
import signal
from contextlib import ExitStack, closing

import pytest

from tests.apps.runs.retention.seaweed import running_seaweed, settings_for
from tests.e2e.upgrade import stored_data, waiting_runs
from tests.e2e.upgrade.release import fetch_release
from tests.e2e.upgrade.user import User
from tests.support.stack import Stack
from tests.support.stand_ins import GoogleSheets
from tests.support.stand_ins.spreadsheet import Spreadsheet

pytestmark = pytest.mark.slow

SCENARIOS = [*stored_data.SCENARIOS, *waiting_runs.SCENARIOS]


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    with running_seaweed(tmp_path_factory.mktemp("seaweed")) as bucket:
        stack = Stack(tmp_path_factory.mktemp("upgrade"), env=settings_for(bucket))
        try:
            yield stack
        finally:
            stack.discard()
            print(stack.output())
            shutil.rmtree(stack.home.path, ignore_errors=True)


@pytest.fixture(scope="module")
def upgraded(request, stack, gitea):
    """Each scenario that was selected, halted at its `yield`, or the error that stopped it."""
    names = " ".join(item.name for item in request.session.items)
    release, this_code = fetch_release(), stack.command
    with ExitStack() as servers:
        sheets = servers.enter_context(closing(GoogleSheets(Spreadsheet())))
        stack.env |= sheets.env | {"ZAPCORE_MAX_PRIMED_IDS": str(stored_data.PRIMED_IDS)}
        stack.command = release.command
        stack.start("--workers=1")
        # Without sweeps no wait ends, so a short one lasts until the upgrade on any machine.
        [beat], [worker] = stack.children("beat"), stack.children("worker")
        beat.send_signal(signal.SIGSTOP)

        halted = {}
        for scenario in (each for each in SCENARIOS if f"[{each.__name__}]" in names):
            user = User(stack, stack.first_account(), release=release, gitea=gitea, sheets=sheets)
            servers.callback(user.app.close)
            halted[scenario] = scenario(user)
            try:
                next(halted[scenario])
            except Exception as error:
                halted[scenario] = error

        stack.process.terminate()
        beat.kill()
        worker.kill()
        stack.stop()
        stack.command = this_code
        stack.start()
        yield halted


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_what_the_release_left_is_finished(upgraded, scenario):
    if isinstance(upgraded[scenario], Exception):
        raise upgraded[scenario]
    with pytest.raises(StopIteration):
        next(upgraded[scenario])


def test_nothing_met_a_fault(upgraded, stack):
    assert "Traceback" not in stack.output()
