"""Judges a chaos run from three records: the API's calls, every commit, and the runs' history."""

import json
from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import pairwise

from apps.runs.packing import unpack

RECOVERY_SECONDS = 30
IN_FLIGHT_SECONDS = 5  # the longest from a call to its commit, or from a thaw to a call
LOSES_CALLS = ("kill", "freeze", "cut")


@dataclass
class Stored:
    runs: dict  # by event number, the (status, tasks) of each of its runs
    commits: dict  # by (number, step), when each receipt was first committed
    usage: int
    tallied: int


def read_stored(cluster):
    runs, numbers, commits = defaultdict(list), {}, defaultdict(dict)
    for run_id, event, status, tasks in cluster.sql(
        "SELECT id, event, status, tasks FROM runs_finishedrun"
        " UNION ALL SELECT id, event, status, tasks FROM runs_run"
    ):
        numbers[run_id] = json.loads(unpack(event))["trigger"]["n"]
        runs[numbers[run_id]].append((status, tasks))
    for at, run_id, states in cluster.sql("SELECT at, run_id, states FROM witness ORDER BY at"):
        for state in map(json.loads, unpack(states).splitlines()):
            match state:
                case {"status": "completed", "output": {"body": {"receipt": receipt}}}:
                    name = "".join(map(str, [state["step_id"], *state.get("path", ())]))
                    commits[numbers.get(run_id), name].setdefault(receipt, at)
    [(usage, tallied)] = cluster.sql(
        "SELECT (SELECT sum(tasks) FROM runs_usage), (SELECT sum(tasks) FROM runs_tally)"
    )
    return Stored(runs, commits, int(usage or 0), int(tallied or 0))


def judge(traffic, stored, blows):
    """Returns what broke a promise, by kind, and counts of the repeats that break none."""
    broken, allowed = defaultdict(list), Counter()
    for number in traffic.accepted:
        runs = stored.runs.get(number, [])
        if len(runs) > 1:
            broken["fired twice"].append(number)
        elif not runs or runs[0][0] != "completed":
            broken["lost"].append((number, runs))
        elif runs[0][1] != traffic.tasks_of(number):
            broken["wrong task count"].append(number)
        else:
            for problem, step in _judge_run(number, traffic, stored, blows, allowed):
                broken[problem].append((number, step, traffic.calls[number, step]))
    if not stored.usage == stored.tallied == sum(map(traffic.tasks_of, traffic.accepted)):
        broken["wrong task count"].append({"usage": stored.usage, "tally": stored.tallied})
    if wrong := list(traffic.wrong_results()):
        broken["wrong result"] = wrong
    for blow in blows:
        if blow.recovered - blow.began > RECOVERY_SECONDS:
            broken["slow recovery"].append(blow)
    return dict(broken), dict(allowed)


def _judge_run(number, traffic, stored, blows, allowed):
    receipts, overtaken = {None: None}, Counter()
    for step, before in traffic.calls_of(number).items():
        calls, commits = traffic.calls[number, step], stored.commits[number, step]
        if len(commits) != 1:
            yield "not one committed result", step
            return
        [(receipt, committed_at)] = commits.items()
        if any(call.ref != receipts[before] for call in calls):
            yield "went on from an uncommitted result", step
        if len({call.key for call in calls}) != 1:
            yield "idempotency key changed", step
        receipts[step] = receipt
        for call in calls:
            if call.at > committed_at:
                freeze = _freeze_that_held(call, committed_at, blows)
                overtaken[freeze] += 1
                if freeze is None or overtaken[freeze] > 1:
                    yield "committed step repeated", step
                allowed["begun before a freeze, and sent on the thaw"] += 1
        for earlier, _ in pairwise(c for c in calls if c.receipt and c.at <= committed_at):
            if not any(_interrupted(earlier, blow) for blow in blows):
                yield "repeated with no fault to explain it", step
            allowed["in flight at a fault, and sent again"] += 1


def _freeze_that_held(call, committed_at, blows):
    """No sender can stop a call that it froze in the act of writing, while another worker
    committed the step. That excuses one call of a run, from that process, as it thaws.
    """
    for blow in blows:
        if (blow.kind, blow.pid) == (
            "freeze",
            call.sender,
        ) and blow.began < committed_at < call.at < blow.mended + IN_FLIGHT_SECONDS:
            return blow.began
    return None


def _interrupted(call, blow):
    """Only a fault of a worker, its heavy lane or PostgreSQL can cost a call its result.

    A drain may not.
    """
    return (
        blow.kind in LOSES_CALLS
        and blow.victim.startswith(("worker", "heavy", "postgres"))
        and blow.began - IN_FLIGHT_SECONDS < call.at < blow.mended + IN_FLIGHT_SECONDS
    )
