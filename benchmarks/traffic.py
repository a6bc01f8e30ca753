"""Steady traffic on loopback: hooks, feeds to poll, and the API that their runs call.

Events are numbered. The API gives each call a receipt of its own, which the next step sends back,
so the record shows which of a step's calls the run went on from.
"""

import asyncio
import json
import random
import time
from collections import defaultdict
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from itertools import count

import aiohttp
from aiohttp import web

STEPS = ("a", "b", "c")
PAGE = 100
POLLED_SHARE = 0.3
MOST_DELIVERIES = 30
REFUSED_ONE_IN = 50  # the first call of step b gets a 503
RETRY = {"uncertain": "retry"}  # a frozen worker's call may lose its connection

LARGE_ONE_IN = 100  # such a hook, and as many replies to step a, take a run to the heavy lane
PADDING = "x" * 300_000


@dataclass(slots=True)
class Call:
    at: float
    receipt: int | None  # None if it was refused
    ref: int | None  # the receipt of the step before
    key: str
    sender: int | None = None  # a process id, if its port is known


class Traffic:
    def __init__(self, seed, *, some_large=False):
        self._some_large = some_large
        self.hooks = []  # for each Zap, its URL on each web server
        self.feeds = []  # the numbers that each lists, oldest first
        self.offered = {}  # when each event was first sent or listed
        self.accepted = {}  # when it was acknowledged or listed
        self.polled = set()
        self.calls = defaultdict(list)  # by (number, step)
        self.done = {}  # when its last step was first called
        self.resent = 0
        self.senders = {}  # process ids by port, of those that are to be told apart
        self._chance = random.Random(seed)
        self._receipts = count(1)

    @asynccontextmanager
    async def serving(self):
        runner = web.ServerRunner(web.Server(self._answer, access_log=None), shutdown_timeout=1)
        await runner.setup()
        await web.TCPSite(runner, "127.0.0.1", 0, backlog=4096).start()
        self.url = f"http://127.0.0.1:{runner.addresses[0][1]}"
        try:
            yield self
        finally:
            await runner.cleanup()

    def steps(self):
        return [self._post("a"), self._post("b", "a"), self._post("c", "b")]

    def _post(self, name, after=None, path=None, **fields):
        ref = {"ref": f"{{{{steps.{after}.body.receipt}}}}"} if after else {}
        body = {"n": "{{trigger.n}}", **ref, **fields}
        request = {"url": f"{self.url}/{path or name}", "json": body}
        return {"id": name, "app": "http", "action": "request", "input": request, "retry": RETRY}

    def calls_of(self, number):
        """The calls that its run must make, each with the one whose receipt it sends back."""
        return {"a": None, "b": "a", "c": "b"}

    def tasks_of(self, number):
        return len(STEPS)

    def add_hook(self, client, servers, first_steps=()):
        self.hooks.append(self._start_hook(client, servers, [*first_steps, *self.steps()]))

    def _start_hook(self, client, servers, steps):
        trigger = {"app": "webhook", "event": "catch", "input": {"dedupe_key": "{{trigger.n}}"}}
        url = client.start_zap({"trigger": trigger, "steps": steps})["hook_url"]
        return [server + url[url.index("/hooks/") :] for server in servers]

    def add_feed(self, client):
        self.feeds.append([])
        source = {"url": f"{self.url}/feeds/{len(self.feeds) - 1}", "id": "n"}
        trigger = {"app": "http", "event": "poll", "input": source}
        client.start_zap({"trigger": trigger, "steps": self.steps()})

    async def offer(self, numbers, rate):
        """Returns once every hook has been acknowledged."""
        began = time.time()
        async with (
            aiohttp.ClientSession(
                connector=aiohttp.TCPConnector(limit=0), timeout=aiohttp.ClientTimeout(total=5)
            ) as session,
            asyncio.TaskGroup() as sending,
        ):
            for number in numbers:
                if (early := began + number / rate - time.time()) > 0.005:
                    await asyncio.sleep(early)
                self.offered[number] = time.time()
                if urls := self._hook_for(number):
                    sending.create_task(self._deliver(session, urls, number))
                else:
                    self._chance.choice(self.feeds).append(number)
                    self.polled.add(number)
                    self.accepted[number] = time.time()

    def _hook_for(self, number):
        """None if it is to be polled."""
        return None if self._chance.random() < POLLED_SHARE else self._chance.choice(self.hooks)

    async def _deliver(self, session, urls, number):
        """As a careful sender does: again and again, by turns to each server."""
        for attempt in range(MOST_DELIVERIES):
            url = urls[(number + attempt) % len(urls)]
            with suppress(aiohttp.ClientError, TimeoutError):
                async with session.post(
                    url, json={"n": number} | self._padding(number, 1)
                ) as reply:
                    answer = await reply.read()
                if reply.ok:
                    self.accepted[number] = time.time()
                    return
                assert reply.status == 503, (reply.status, answer)
            self.resent += 1
            await asyncio.sleep(min(attempt, 3) * (1 + number % 100 / 100))
        raise TimeoutError(f"Hook {number} was never acknowledged.")

    async def _answer(self, request):
        if request.path.startswith("/feeds/"):
            return self._page(request)
        try:
            body = json.loads(await request.read())
        except ConnectionError:  # the worker died in mid-request
            return web.Response(status=400)
        number, step = body["n"], request.path[1:]
        calls = self.calls[number, step]
        refused = step == "b" and number % REFUSED_ONE_IN == 0 and not calls
        receipt = None if refused else next(self._receipts)
        call = Call(time.time(), receipt, body.get("ref"), request.headers["Idempotency-Key"])
        if calls and request.transport:
            call.sender = self.senders.get(request.transport.get_extra_info("peername")[1])
        calls.append(call)
        self._note(step, body)
        if step == STEPS[-1]:
            self.done.setdefault(number, call.at)
        reply = {"receipt": receipt} | (self._padding(number, 2) if step == "a" else {})
        return web.json_response(reply, status=503 if refused else 200)

    def _note(self, step, body):
        """For a subclass that acts on calls."""

    def _padding(self, number, remainder):
        is_large = self._some_large and number % LARGE_ONE_IN == remainder
        return {"padding": PADDING} if is_large else {}

    def _page(self, request):
        feed = self.feeds[int(request.path.removeprefix("/feeds/"))]
        end = int(request.query.get("before", len(feed)))
        start = max(0, end - PAGE)
        link = {"Link": f'<{self.url}{request.path}?before={start}>; rel="next"'} if start else {}
        return web.json_response([{"n": n} for n in reversed(feed[start:end])], headers=link)

    async def settle(self, seconds):
        """Wait until every event has made its last call, or none has for that long."""
        while len(self.done) < len(self.offered):
            if time.time() - next(reversed(self.done.values()), 0) > seconds:
                return
            await asyncio.sleep(0.2)
