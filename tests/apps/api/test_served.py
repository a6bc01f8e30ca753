"""What only a real server shows."""

import json

import requests

from apps.commands.first_start import EXAMPLE, SAMPLE
from zapcore.runtime.uploads import API_BYTES


def test_a_chunked_body_is_read_and_bounded(stack):
    api = stack.first_account()
    assert api.put("/vars", data=iter([b'{"a"', b": 1}"])).json() == {"a": 1}
    refused = api.put("/vars", data=iter([b" " * API_BYTES, b"{}"]))
    assert (refused.status_code, refused.json()["status"]) == (413, 413)


def test_the_welcome_example_answers(stack):
    api = stack.first_account()
    assert "welcome: unchanged" in stack.run("apply", "--account", api.account_id, EXAMPLE).stdout
    [zap] = api.call("GET", "/workflows?key=welcome")["results"]
    answer = api.post(zap["hook_url"], json=json.loads(SAMPLE)).json()
    assert (answer["greeting"], answer["total"]) == ("Hello, Ada!", 37.5)


def test_a_form_is_bounded_before_anyone_signs_in(stack):
    page = f"{stack.url}/sign-in"
    refused = requests.post(page, data=iter([b"a" * API_BYTES, b"a"]), timeout=60)
    assert (refused.status_code, "ZAPCORE_MAX_API_BYTES" in refused.text) == (413, True)
    with requests.Session() as browser:
        token = browser.get(page, timeout=60).cookies["csrftoken"]
        form = {"csrfmiddlewaretoken": token, "email": "no address", "notes": "a" * 3_000_000}
        read = browser.post(page, data=form, timeout=60)
    assert (read.status_code, 'value="no address"' in read.text) == (400, True)
