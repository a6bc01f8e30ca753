import json
import subprocess
import sys
import warnings

import pytest

from benchmarks.chaos.faults import Blow
from benchmarks.chaos.varied import VariedTraffic
from benchmarks.chaos.verdict import Stored, judge
from benchmarks.traffic import Call, Traffic
from tests.support.stack import ROOT

FROZEN = 77


@pytest.mark.slow
def test_every_promise_holds_through_one_fault_of_each_kind():
    short = ["--events=1000", "--rate=30", "--outage=2", "--lease=5", "--untimed"]
    command = [sys.executable, "-m", "benchmarks.chaos", *short]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=900)
    print(done.stdout)
    assert done.returncode == 0, done.stderr
    first, *_, last = done.stdout.splitlines()
    if left_out := "left out" in first:
        warnings.warn(first, stacklevel=1)
    verdict = json.loads(last)
    assert verdict["faults"] >= 15 - left_out and verdict["varied"] >= 30


@pytest.fixture
def story():
    """One clean run, whose steps are called at 100, 110 and 140 s and committed just after."""
    times = {"a": 100, "b": 110, "c": 140}
    calls = {
        (0, step): [Call(at, at, ref, step)]
        for (step, at), ref in zip(times.items(), (None, 100, 110), strict=True)
    }
    commits = {(0, step): {at: at + 0.1} for step, at in times.items()}
    story = Traffic(seed=1)
    story.accepted, story.calls, story.blows, story.wrong_results = [0], calls, [], list
    story.stored = Stored({0: [("completed", 3)]}, commits, 3, 3)
    story.broken = lambda: set(judge(story, story.stored, story.blows)[0])
    assert not story.broken()
    return story


def test_the_verdict_sees_lost_doubled_and_miscounted_runs(story):
    story.stored.usage = 4
    assert story.broken() == {"wrong task count"}
    story.stored.usage = 3
    story.stored.runs[0] *= 2
    assert story.broken() == {"fired twice"}
    story.stored.runs.clear()
    assert story.broken() == {"lost"}


def test_the_verdict_excuses_an_uncommitted_call_only_if_a_worker_died(story):
    story.calls[0, "c"].insert(0, Call(120, 1, 110, "c"))
    for kind, victim in (("kill", "web1"), ("drain", "worker1")):
        story.blows = [Blow(kind, victim, 1, 121, mended=141, recovered=141)]
        assert story.broken() == {"repeated with no fault to explain it"}
    story.blows = [Blow("kill", "worker1", 1, 121, mended=141, recovered=141)]
    assert not story.broken()
    story.stored.commits[0, "c"][1] = 120.1
    assert story.broken() == {"not one committed result"}


@pytest.mark.parametrize(
    ("frozen_at", "senders", "is_excused"),
    [
        (105, [FROZEN], True),
        (105, [FROZEN] * 2, False),
        (105, [None], False),
        (111, [FROZEN], False),
    ],
)
def test_the_verdict_excuses_one_call_that_was_frozen_before_the_commit(
    story, frozen_at, senders, is_excused
):
    story.blows = [Blow("freeze", "worker1", FROZEN, frozen_at, mended=125, recovered=125)]
    story.calls[0, "b"] += [Call(125.5, 1, 100, "b", sender) for sender in senders]
    assert story.broken() == (set() if is_excused else {"committed step repeated"})


@pytest.mark.parametrize(
    "wrong",
    [{"comment": ""}, {"signal": 0}, {"file": ""}, {"rows": []}, {"counts": [1, 2, 4]}],
)
def test_the_verdict_sees_a_wrong_result_of_each_kind_of_step(wrong):
    traffic = VariedTraffic(seed=1)
    traffic.orders, traffic.unclaimed_events = [(0, 7)], 1
    traffic.calls[0, "b"] = [Call(1, 8, 7, "b")]
    report = {"comment": "Fine, 0.", "signal": -33, "file": "MCAxIDI=", "rows": [{"n": 0}]}
    traffic.reports[0] = [report := report | {"counts": [1, 2, 3]}]
    assert not list(traffic.wrong_results())
    report |= wrong
    assert list(traffic.wrong_results())
