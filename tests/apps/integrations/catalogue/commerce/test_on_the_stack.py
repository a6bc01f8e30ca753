import pytest
import requests

from tests.apps.integrations.catalogue.commerce.conftest import trigger
from tests.support.stand_ins.commerce import Telegram
from tests.support.waiting import eventually


@pytest.mark.slow
def test_two_zaps_answer_a_bot_by_pulls_and_then_by_its_hook(own_stack, mock_api):
    telegram = Telegram(mock_api)
    own_stack.env["ZAPCORE_APP_TELEGRAM_ORIGIN"] = mock_api.url
    client = own_stack.start().account()
    client.call(
        "POST", "/connections", {"app": "telegram", "name": "telegram", "fields": telegram.fields}
    )

    def start(name):
        echo = {"chat_id": "{{trigger.chat.id}}", "text": name + " {{trigger.text}}"}
        step = {"id": "echo", "app": "telegram", "action": "send_message", "connection": "telegram"}
        definition = {
            "trigger": trigger("telegram", "new_message"),
            "steps": [step | {"input": echo}],
        }
        return client.start_zap(definition)

    telegram.refuses_hooks = True
    first = start("first")
    telegram.say("pulled")
    client.finished_runs(first, timeout=120)
    eventually(lambda: not telegram.queue)

    telegram.refuses_hooks = False
    second = start("second")
    update = {"update_id": 900, "message": {"text": "pushed", "chat": {"id": 5001}}}
    headers = {"X-Telegram-Bot-Api-Secret-Token": telegram.hook["secret_token"]}
    with requests.Session() as sender:
        sender.trust_env = False
        for _ in "ab":
            assert sender.post(telegram.hook["url"], json=update, headers=headers, timeout=60).ok
    client.finished_runs(first, 2)
    client.finished_runs(second)
    sent = sorted(call.json["text"] for call in telegram.calls("sendMessage"))
    assert sent == ["first pulled", "first pushed", "second pushed"]
