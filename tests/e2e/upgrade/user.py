"""What a scenario does as a user: the API, commands, hooks and a browser, and nothing inside."""

import html
import re

import requests

from tests.support.mock_api import MockApi
from tests.support.waiting import eventually


class User:
    """`app` stands for the services that their Zaps call."""

    def __init__(self, stack, api, *, release, gitea, sheets):
        self.stack, self.api, self.app = stack, api, MockApi()
        self.release, self.gitea, self.sheets = release, gitea, sheets

    def post(self, name, body="{{trigger}}", *answers, **more):
        """A step that posts to the app's path of that name."""
        request = {"method": "POST", "url": self.app.on("POST", f"/{name}", *answers), "json": body}
        return {"id": name, "app": "http", "action": "request", "input": request, **more}

    def received(self, name):
        return [call.json for call in self.app.calls_to(f"/{name}")]

    def headers(self, name, header):
        return [call.headers[header] for call in self.app.calls_to(f"/{name}")]

    def zap(self, *steps, **more):
        return self.api.start_zap({"steps": list(steps), **more})

    def connect(self, name, fields, app="http", **more):
        body = {"app": app, "name": name, "fields": fields, **more}
        return self.api.call("POST", "/connections", body)

    def send(self, zap, *events):
        for event in events:
            requests.post(zap["hook_url"], json=event, timeout=60).raise_for_status()

    def do(self, verb, zap):
        return self.api.call("POST", f"/workflows/{zap['workflow_id']}/{verb}")

    def do_to_run(self, verb, run):
        return self.api.call("POST", f"/executions/{run['execution_id']}/{verb}")

    def runs(self, zap, *statuses):
        """Waits until the Zap's runs have these statuses, oldest first, and returns them so."""

        def settled():
            runs = self.api.runs(zap)[::-1]
            assert [run["status"] for run in runs] == list(statuses), runs
            return runs

        return eventually(settled, timeout=60)

    def details(self, zap):
        return [self.api.run_detail(run) for run in self.api.runs(zap)]


class Browser(requests.Session):
    def fill_in(self, url, **typed):
        """Opens a page, and sends its form."""
        page = self.get(url)
        page.raise_for_status()
        hidden = re.findall(r'type="hidden" name="(\w+)" value="([^"]*)"', page.text)
        return self.post(page.url, {name: html.unescape(value) for name, value in hidden} | typed)


def cut_to(shape, value):
    """The value without the members that a later release has added."""
    if isinstance(shape, dict) and isinstance(value, dict):
        return {name: cut_to(shape[name], value[name]) for name in shape.keys() & value.keys()}
    if isinstance(shape, list) and isinstance(value, list) and len(shape) == len(value):
        return list(map(cut_to, shape, value, strict=True))
    return value
