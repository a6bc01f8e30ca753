import importlib.util

from redis import Redis

from apps.runs import usage
from tests.factories import AccountFactory, ZapFactory
from tests.support.engine import post
from tests.support.waiting import eventually, free_port


def another_worker():
    """The module as a second process has it."""
    module = importlib.util.module_from_spec(usage.__spec__)
    usage.__spec__.loader.exec_module(module)
    return module


def test_workers_count_each_others_calls_in_flight(transactional_db, redis):
    account = AccountFactory(plan__monthly_tasks=3).pk
    here, there = usage.Allowance(account), another_worker().Allowance(account)
    assert [each.reserve() for each in (here, there, here, there, here)] == [True] * 3 + [False] * 2
    here.keep_only(1)  # one of its calls failed
    eventually(there.reserve)
    here.keep_only(0)
    there.keep_only(0)
    eventually(lambda: not redis.keys())


def test_far_from_its_quota_a_run_asks_once_and_others_still_count_its_tasks(
    transactional_db, redis, monkeypatch
):
    account = AccountFactory(plan__monthly_tasks=40, plan__concurrency=2).pk
    reads, ask = [], usage._shared_reads.submit
    monkeypatch.setattr(usage._shared_reads, "submit", lambda id_: reads.append(id_) or ask(id_))
    here, there = usage.Allowance(account), another_worker().Allowance(account)
    assert (all(here.reserve() for _ in range(9)), len(reads)) == (True, 1)
    usage._claims.submit(account)  # which follows the claim that was only posted
    assert sum(there.reserve() for _ in range(40)) == 31
    here.release()
    there.release()
    eventually(lambda: not redis.keys())


def test_the_claims_of_a_dead_worker_lapse(transactional_db, redis):
    account, dead = AccountFactory(plan__monthly_tasks=1).pk, another_worker()
    assert dead.Allowance(account).reserve()
    long_ago = redis.time()[0] - usage.CLAIM_SECONDS
    [process] = redis.hkeys(f"task-claims:{account}")
    redis.hset(f"task-claims:{account}", process, f"1 {long_ago}")
    allowance = usage.Allowance(account)
    assert allowance.reserve()
    allowance.keep_only(0)


def test_without_redis_a_worker_counts_its_own(transactional_db, monkeypatch):
    down = Redis("127.0.0.1", free_port(), retry=None)
    monkeypatch.setattr(usage, "_compare", lambda *_: down.ping())
    allowance = usage.Allowance(AccountFactory(plan__monthly_tasks=1).pk)
    assert [allowance.reserve(), allowance.reserve()] == [True, False]
    allowance.keep_only(0)


def test_the_accounts_with_tasks_left_are_found_together(engine, app):
    zaps = [ZapFactory(account__plan__monthly_tasks=n, steps=[post("a")]) for n in (1, 3, None)]
    for zap in zaps:
        engine.run(zap)
    ids = [zap.account_id for zap in zaps] + [AccountFactory(plan__monthly_tasks=4).pk]
    assert usage.with_tasks_left(ids) == {ids[1]: 2, ids[2]: None, ids[3]: 4}
