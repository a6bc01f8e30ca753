import signal

import pytest
import requests

from tests.support.mock_api import Answer
from tests.support.workers import add_worker


@pytest.fixture
def two_workers(stack):
    second = add_worker(stack)
    yield stack
    second.terminate()
    second.wait(120)


def zap_calling(client, url, **connection):
    made = client.call("POST", "/connections", {"app": "http", "name": url[1:], **connection})
    step = {"id": "call", "app": "http", "action": "request", "connection": made["connection_id"]}
    return client.start_zap({"steps": [step | {"input": {"url": url}, "retry": {"attempts": 1}}]})


def test_history_tells_of_a_refresh_a_429_and_a_wait(stack, provider):
    client, busy = stack.first_account(), Answer(429, headers={"Retry-After": 1})
    provider.api.on("GET", "/story", Answer(401), busy, {"id": 7})
    zap = zap_calling(client, "/story", fields=provider.imported())
    requests.post(zap["hook_url"], json={}, timeout=30)

    [step] = client.run_detail(*client.finished_runs(zap))["steps"]
    assert (step["status"], step["output"]["body"]) == ("completed", {"id": 7})
    first, second = step["tries"]
    assert first["notes"] == ["401: refreshed the token and sent the request again."]
    assert (first["outcome"], second["outcome"]) == ("throttled", "done")
    assert "429 Too Many Requests" in first["message"]
    _, refused, accepted = provider.api.calls_to("/story")
    assert accepted.at - refused.at >= 1


def test_raising_a_limit_wakes_the_runs_that_it_parked(stack, mock_api, eventually):
    client, fields = stack.first_account(), {"base_url": mock_api.url, "auth": "none"}
    mock_api.on("GET", "/raised")
    zap = zap_calling(client, "/raised", fields=fields, rate_limit="2/h")
    requests.post(zap["hook_url"], json=[{}] * 4, timeout=30)
    eventually(lambda: [run["status"] for run in client.runs(zap)].count("waiting") == 3)
    listed = client.call("GET", "/connections?limit=200")["results"]
    [made] = [each for each in listed if each["name"] == "raised"]
    client.call("PUT", f"/connections/{made['connection_id']}", {"rate_limit": "50/s"})
    assert {run["status"] for run in client.finished_runs(zap, 4)} == {"completed"}


@pytest.mark.slow
def test_leased_runs_go_on_slowly_and_loudly_when_redis_is_killed(own_stack, mock_api, eventually):
    stack = own_stack.start()
    client, fields = stack.first_account(), {"base_url": mock_api.url, "auth": "none"}
    client.call(
        "POST", "/connections", {"app": "http", "name": "c", "fields": fields, "rate_limit": "20/s"}
    )
    call = {"id": "call", "app": "http", "action": "request", "connection": "c"}
    loop = {"over": "{{trigger.all}}", "steps": [call | {"input": {"url": "/paced"}}]}
    zap = client.start_zap({"steps": [{"id": "each", "loop": loop}]})
    mock_api.on("GET", "/paced")
    requests.post(zap["hook_url"], json={"all": list(range(20))}, timeout=30)
    eventually(lambda: len(mock_api.calls) >= 3)
    stack.process.send_signal(signal.SIGSTOP)  # or it would start Redis again at once
    [redis] = stack.children("redis-server")
    redis.kill()
    alone = len(mock_api.calls) + 1
    eventually(lambda: len(mock_api.calls) == 20)
    stack.process.send_signal(signal.SIGCONT)

    times = [each.at for each in mock_api.calls[alone:]]
    assert max(sum(at <= other < at + 1 for other in times) for at in times) <= 20 / 4 + 1
    assert "this process paces its own calls" in stack.output()
    assert {run["status"] for run in client.finished_runs(zap)} == {"completed"}


@pytest.mark.slow
def test_two_workers_keep_to_one_limit_while_another_account_is_served(
    two_workers, mock_api, eventually
):
    accepted, refused = [], []

    def enforce(call):
        too_fast = sum(at > call.at - 1 for at in accepted) >= 20
        (refused if too_fast else accepted).append(call.at)
        return Answer(429 if too_fast else 200)

    mock_api.on("GET", "/limited", enforce)
    mock_api.on("GET", "/other")
    fields = {"base_url": mock_api.url, "auth": "none"}
    busy, quiet = two_workers.first_account(), two_workers.account()
    backlog = zap_calling(busy, "/limited", fields=fields, rate_limit="20/s")
    single = zap_calling(quiet, "/other", fields=fields, rate_limit="20/s")

    requests.post(backlog["hook_url"], json=[{}] * 70, timeout=30)
    eventually(lambda: accepted)
    requests.post(single["hook_url"], json={}, timeout=30)

    assert {run["status"] for run in busy.finished_runs(backlog, 70)} == {"completed"}
    assert (len(accepted), refused) == (70, [])
    assert mock_api.calls_to("/other")[0].at < accepted[-1]
