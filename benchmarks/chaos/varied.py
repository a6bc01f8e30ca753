"""Traffic in which some events go to a Zap with many kinds of step.

Each such run signals the next one, asks for an approval, waits for its own signal, and then uses
JavaScript, a loop, storage, a file and SQL. Its last call reports what they all gave.
"""

import asyncio
from base64 import b64encode
from collections import defaultdict
from contextlib import suppress
from urllib.parse import urlsplit

import aiohttp

from benchmarks.traffic import MOST_DELIVERIES, RETRY, Traffic

ONE_IN = 33  # so that some of them are also large, or meet a refusal
ITEMS = 3
JAVASCRIPT = f"return {{items: Array.from({{length: {ITEMS}}}, (_, i) => data.n + i)}}"
INSERT = "INSERT INTO orders VALUES ({{trigger.n}}, {{steps.a.body.receipt}}) RETURNING n"
KEPT_EVENTS = "SELECT count(*) FROM runs_storedvalue WHERE position('turn:' IN key) > 0"


class VariedTraffic(Traffic):
    def __init__(self, *args, **kwargs):
        super().__init__(*args, **kwargs)
        self.reports = defaultdict(list)  # by number, what each of its last calls said
        self._deciding = set()

    def add_varied_hook(self, client, servers, shop):
        """`shop` is a PostgreSQL server that no fault touches."""
        self._servers, self._shop = servers, shop
        shop.sql("CREATE TABLE orders (n int, receipt int)")
        at = urlsplit(shop.database_url())
        fields = {"host": at.hostname, "port": at.port, "database": "postgres", "tls": "off"}
        fields |= {"username": at.username, "password": at.password}
        client.call("POST", "/connections", {"app": "postgres", "name": "shop", "fields": fields})
        client.call("POST", "/events", {"key": "turn:0", "data": -ONE_IN})
        self._varied_hook = self._start_hook(client, servers, self._varied_steps())

    def _varied_steps(self):
        def action(id_, app, name, /, **input):
            return {"id": id_, "app": app, "action": name, "input": input}

        each_item = [
            action("count", "storage", "increment", key="count"),
            self._post("item", "b", path="item{{index}}"),
        ]
        report = {
            "comment": "{{steps.review.comment}}",
            "signal": "{{steps.turn.data}}",
            "file": "{{steps.file.output | base64_encode}}",
            "rows": "{{steps.order.rows}}",
            "counts": "{{steps.each.items[*].count.value}}",
        }
        ask = self._post("ask", "b", url="{{approval.url}}")
        return [
            *self.steps()[:2],
            action("next", "formatter", "add", value="{{trigger.n}}", amount=ONE_IN),
            action(
                "tell", "zapcore", "signal", key="turn:{{steps.next.output}}", data="{{trigger.n}}"
            ),
            {"id": "review", "approval": {"notify": [ask]}},
            {"id": "turn", "wait": {"event": "turn:{{trigger.n}}"}},
            action("js", "code", "javascript", data={"n": "{{trigger.n}}"}, code=JAVASCRIPT),
            {"id": "each", "loop": {"over": "{{steps.js.items}}", "steps": each_item}},
            action(
                "file", "formatter", "to_file", value="{{steps.js.items | join(' ')}}", name="n.txt"
            ),
            action("order", "postgres", "query", sql=INSERT)
            | {"connection": "shop", "retry": RETRY},
            self._post("c", "b", report=report),
        ]

    def _hook_for(self, number):
        return super()._hook_for(number) if number % ONE_IN else self._varied_hook

    def calls_of(self, number):
        more = () if number % ONE_IN else ("ask", *(f"item{index}" for index in range(ITEMS)))
        return super().calls_of(number) | dict.fromkeys(more, "b")

    def tasks_of(self, number):
        """JavaScript and SQL count too."""
        return len(self.calls_of(number)) + (0 if number % ONE_IN else 2)

    def _note(self, step, body):
        if "report" in body:
            self.reports[body["n"]].append(body["report"])
        elif step == "ask":
            self._deciding.add(task := asyncio.create_task(self._approve(body["n"], body["url"])))
            task.add_done_callback(self._deciding.discard)

    async def _approve(self, number, url):
        """Some decisions come at once, and others after the run has been parked."""
        await asyncio.sleep(number % 4)
        decision = {"decision": "approve", "comment": f"Fine, {number}."}
        async with aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(total=5)) as session:
            for attempt in range(MOST_DELIVERIES):
                server = self._servers[(number + attempt) % len(self._servers)]
                with suppress(aiohttp.ClientError, TimeoutError):
                    async with session.post(server + urlsplit(url).path, json=decision) as reply:
                        if reply.status < 500:
                            return
                await asyncio.sleep(min(attempt, 3))

    def read_outcomes(self, cluster):
        """While the servers are still up."""
        self.orders = self._shop.sql("SELECT n, receipt FROM orders")
        [(self.unclaimed_events,)] = cluster.sql(KEPT_EVENTS)

    def wrong_results(self):
        """What the steps that call no API got wrong. A lost run is for the verdict to find."""
        counts, orders = [], defaultdict(set)
        for number, receipt in self.orders:  # an INSERT in flight at a fault may be repeated
            orders[number].add(receipt)
        for number, reports in self.reports.items():
            items = " ".join(str(number + index) for index in range(ITEMS))
            counts += (own_counts := reports[0]["counts"])
            expected = {
                "comment": f"Fine, {number}.",
                "signal": number - ONE_IN,
                "file": b64encode(items.encode()).decode(),
                "rows": [{"n": number}],
                "counts": own_counts,
            }
            yield from ((number, report) for report in reports if report != expected)
            if orders[number] != {self.calls[number, "b"][-1].ref}:
                yield number, {"orders": orders[number]}
        if sorted(counts) != list(range(1, ITEMS * len(self.reports) + 1)):
            yield "An increment was lost or made twice."
        if self.unclaimed_events != 1:  # the last run's signal
            yield f"{self.unclaimed_events} signals were left over."
