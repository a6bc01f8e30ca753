"""Flows, tools and guards through gunicorn, Celery and real sockets."""

import json
from email import message_from_bytes
from itertools import count
from uuid import uuid4

import pytest
import requests

from tests.support.mock_api import Answer
from tests.support.waiting import eventually

PDF = b"%PDF-1.7\r\n%\xe2\xe3\xcf\xd3\r\n" + bytes(range(256)) * 300 + b"\r\n--\r\n%%EOF\r\n"


@pytest.fixture
def api(stack):
    return stack.first_account()


def action(step_id, app, action, **input):
    return {"id": step_id, "app": app, "action": action, "input": input}


def send(step_id, url, **input):
    return action(step_id, "http", "request", url=url, **input)


def catch(**input):
    return {"app": "webhook", "event": "catch", "input": input}


def test_pdfs_arrive_byte_for_byte_and_an_uploaded_csv_is_read(api, mock_api):
    source = mock_api.on("GET", "/a", Answer(body=PDF, headers={"Content-Type": "application/pdf"}))
    sink = mock_api.on("POST", "/in")
    steps = [
        send("fetch", source),
        send("raw", sink, body="{{steps.fetch.body}}"),
        send("parts", sink, multipart={"scan": "{{trigger.scan}}"}),
        action("rows", "formatter", "from_csv", value="{{trigger.sheet}}"),
        send("table", sink, json="{{steps.rows.output}}"),
    ]
    zap = api.start_zap({"steps": steps})
    sheet = "name,total\r\nZoë,5\r\n".encode("utf-8-sig")
    files = {"scan": ("b.pdf", PDF, "application/pdf"), "sheet": ("c.csv", sheet, "text/csv")}
    requests.post(zap["hook_url"], files=files)
    assert api.finished_runs(zap)[0]["error"] is None
    raw, parts, table = mock_api.calls_to("/in")
    assert (raw.body, raw.headers["Content-Type"]) == (PDF, "application/pdf")
    head = f"Content-Type: {parts.headers['Content-Type']}\r\n\r\n".encode()
    [scan] = message_from_bytes(head + parts.body).get_payload()
    assert (scan.get_filename(), scan.get_payload(decode=True)) == ("b.pdf", PDF)
    assert table.json == [{"name": "Zoë", "total": "5"}]


def test_an_approval_outlasts_a_mail_scanner_and_resumes_once(api, mock_api):
    ask = send("ask", mock_api.on("POST", "/ask"), json="{{approval.url}}")
    pay = send("pay", mock_api.on("POST", "/pay", Answer(422)), json={})
    zap = api.start_zap({"steps": [{"id": "wait", "approval": {"notify": [ask]}}, pay]})
    requests.post(zap["hook_url"], json={})
    eventually(lambda: api.runs(zap)[0]["status"] == "waiting")
    link = mock_api.calls[0].json
    assert [requests.request(method, link).status_code for method in ("GET", "HEAD")] == [200] * 2
    assert api.runs(zap)[0]["status"] == "waiting"
    assert [requests.post(link, {"decision": "approve"}).ok for _ in range(2)] == [True, False]
    assert api.finished_runs(zap)[0]["failed_step"] == "pay"
    assert requests.post(link, {"decision": "approve"}).status_code == 409
    assert (api.runs(zap)[0]["status"], len(mock_api.calls_to("/pay"))) == ("failed", 1)


def test_the_sender_gets_exactly_ok_or_a_202_if_that_takes_too_long(api):
    wait = {"id": "wait", "delay": {"for": "{{trigger.wait}}"}}
    steps = [wait, action("say", "webhook", "respond", body="ok")]
    zap = api.start_zap({"trigger": catch(reply_timeout="60s"), "steps": steps})
    reply = requests.post(zap["hook_url"], json={"wait": 0})
    assert (reply.status_code, reply.content) == (200, b"ok")
    api.finished_runs(zap, 1)
    assert requests.post(zap["hook_url"], json={"wait": "1h"}).status_code == 202
    assert len(api.runs(zap)) == 2


def test_a_child_that_waits_gives_its_result_or_its_failure(api, mock_api):
    key = f"child-{uuid4().hex}"
    price = mock_api.on("POST", "/price", {"price": 5}, Answer(422, json={"error": "no stock"}))
    steps = [{"id": "wait", "delay": {"for": 0.1}}, send("price", price, json="{{trigger}}")]
    api.start_zap({"key": key, "trigger": {"app": "zapcore", "event": "called"}, "steps": steps})
    call = action("child", "zapcore", "call", zap=key, input={"sku": "{{trigger.sku}}"})
    say = action("say", "webhook", "respond", json="{{steps.child.result.body}}")
    parent = api.start_zap({"trigger": catch(reply_timeout="60s"), "steps": [call, say]})
    assert requests.post(parent["hook_url"], json={"sku": "a"}).json() == {"price": 5}
    requests.post(parent["hook_url"], json={"sku": "b"})
    assert "422" in api.finished_runs(parent, 2)[0]["error"]


def paused_for(api, zap):
    return api.call("GET", f"/workflows/{zap['workflow_id']}")["pause_reasons"]


def test_a_zap_that_calls_its_own_hook_is_paused(api):
    zap = api.start_zap({"steps": [send("again", "{{trigger.url}}", json="{{trigger}}")]})
    requests.post(zap["hook_url"], json={"url": zap["hook_url"]})
    assert eventually(lambda: paused_for(api, zap)) == ["loop"]
    eventually(lambda: [run["status"] for run in api.runs(zap)] == ["held"] + ["completed"] * 5)


def test_a_zap_that_an_app_tells_of_its_own_writes_is_paused(api, mock_api):
    ids = count(2)

    def create(call):
        record = {"id": next(ids), **call.json}
        if record["id"] < 200:
            requests.post(zap["hook_url"], json=record)  # before it replies
        return record

    url = mock_api.on("POST", "/tasks", create)
    zap = api.start_zap({"steps": [send("copy", url, json={"title": "{{trigger.title}}"})]})
    requests.post(zap["hook_url"], json={"id": 1, "title": "Call Ada"})
    assert eventually(lambda: paused_for(api, zap)) == ["loop"]


def test_a_test_leaves_items_unseen_and_a_polled_loop_is_paused(api, mock_api):
    rows = [{"id": 1, "title": "a"}]

    def create(call):
        rows.insert(0, {"id": len(rows) + 1, **call.json})
        return rows[0]

    url = mock_api.on("GET", "/rows", lambda call: rows)
    mock_api.on("POST", "/rows", create)
    trigger = {"app": "http", "event": "poll", "input": {"url": url}}
    copy = send("copy", url, json={"title": "{{trigger.title}}"})
    zap = api.start_zap({"trigger": trigger, "steps": [copy]})
    path = f"/workflows/{zap['workflow_id']}"
    trial = api.call("POST", f"{path}/test", {"step": "copy"})
    assert (trial["source"], trial["step"]["output"]["body"]) == ("poll", {"id": 2, "title": "a"})
    assert api.call("POST", f"{path}/test")["samples"] == rows

    def poll_until_paused():
        api.post(f"{path}/poll")
        return paused_for(api, zap)

    assert eventually(poll_until_paused) == ["loop"]
    assert api.run_detail(api.runs(zap)[-1])["trigger"]["id"] == 2


def test_the_replay_command_reaches_the_running_worker(api, stack, mock_api):
    url = mock_api.on("POST", "/in", Answer(422), {})
    zap = api.start_zap({"steps": [send("send", url, json={"n": 1})]})
    requests.post(zap["hook_url"], json={})
    api.finished_runs(zap)
    options = ["--account=1", f"--zap={zap['workflow_id']}", '--input={"json": {"n": 2}}']
    assert json.loads(stack.run("replay", *options).stdout)["replayed"] == 1
    assert (api.finished_runs(zap)[0]["status"], mock_api.calls[1].json) == ("completed", {"n": 2})


def test_a_write_behind_a_gateway_timeout_is_sent_once_reported_and_confirmed(api, mock_api):
    create, tell = mock_api.on("POST", "/create", Answer(504)), mock_api.on("POST", "/tell")
    steps = [send("create", create, json={}), send("tell", tell, json="{{steps.create.body}}")]
    zap = api.start_zap({"steps": steps})
    requests.post(zap["hook_url"], json={}, timeout=60).raise_for_status()

    def notice():
        notices = api.call("GET", "/notifications")["results"]
        return next((each for each in notices if each["workflow_id"] == zap["workflow_id"]), None)

    told = eventually(notice, timeout=60)
    assert told["kind"] == "outcome_unknown"
    api.call("POST", f"/executions/{told['execution_id']}/confirm", {"output": {"body": [7]}})
    assert [run["status"] for run in api.finished_runs(zap)] == ["completed"]
    assert [call.json for call in mock_api.calls] == [{}, [7]]
