"""A poll and a schedule, with beat, a worker and the API as they are deployed."""

from tests.apps.triggers.polling.sources import Listing


def posting(url, body):
    return [{"id": "post", "app": "http", "action": "request", "input": {"url": url, "json": body}}]


def test_a_poll_fires_on_request_and_when_it_is_due(stack, mock_api):
    client, source = stack.first_account(), Listing(mock_api, [1])
    steps = posting(mock_api.on("POST", "/sink"), {"id": "{{trigger.id}}"})
    zap = client.start_zap({"trigger": source.trigger, "steps": steps})
    source.add(2)
    client.call("POST", f"/workflows/{zap['workflow_id']}/poll")
    client.finished_runs(zap, 1)
    source.add(3)
    stack.sql("UPDATE triggers_pollstate SET due_at = 0 WHERE zap_id = %s", [zap["workflow_id"]])
    client.finished_runs(zap, 2)
    assert client.call("POST", f"/workflows/{zap['workflow_id']}/poll") == {"new": 0}
    client.call("POST", f"/workflows/{zap['workflow_id']}/off")
    assert [call.json for call in mock_api.calls_to("/sink")] == [{"id": 2}, {"id": 3}]


def test_a_schedule_ticks_and_its_failure_fires_an_alert(stack, mock_api, eventually):
    client = stack.first_account()
    alerts = {"app": "zapcore", "event": "notification", "input": {"kinds": ["run_failed"]}}
    steps = posting(mock_api.on("POST", "/alert"), {"about": "{{trigger.workflow_id}}"})
    alert = client.start_zap({"trigger": alerts, "steps": steps})
    ticks = {"app": "schedule", "event": "tick", "input": {"every": "1s"}}
    steps = posting(f"{mock_api.url}/gone", {"at": "{{trigger.scheduled_at}}"})
    zap = client.start_zap({"trigger": ticks, "steps": steps})
    eventually(lambda: len(mock_api.calls_to("/gone")) >= 2 and mock_api.calls_to("/alert"))
    for each in (zap, alert):
        client.call("POST", f"/workflows/{each['workflow_id']}/off")
    times = [call.json["at"] for call in mock_api.calls_to("/gone")]
    assert len(set(times)) == len(times)
    assert mock_api.calls_to("/alert")[0].json == {"about": zap["workflow_id"]}
