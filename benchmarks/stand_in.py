"""A stand-in for every outside API, which also sends hooks. It runs in a thread of its own."""

import asyncio
import json
import threading
from contextlib import contextmanager

import aiohttp
import uvloop
from aiohttp import web

from tests.support.waiting import free_port

PORT = free_port()  # chosen before the stack starts, as its settings name it
URL = f"http://127.0.0.1:{PORT}"
SENDERS = 32


def step(step_id, app, action, **input):
    return {"id": step_id, "app": app, "action": action, "input": input}


class StandIn:
    def __init__(self, engine):
        self.engine, self.client = engine, engine.client
        self.received = []  # the JSON of each call to /sink
        self.routes = {"/sink": lambda _, body: self.received.append(json.loads(body))}
        self._loop = uvloop.new_event_loop()

    @contextmanager
    def serving(self):
        async def serve():
            server = web.Server(self._answer, access_log=None, max_field_size=100_000)
            runner = web.ServerRunner(server, shutdown_timeout=1)
            await runner.setup()
            await web.TCPSite(runner, "127.0.0.1", PORT, backlog=4096).start()
            return runner

        threading.Thread(target=self._loop.run_forever, daemon=True).start()
        runner = self.wait_for(serve())
        try:
            yield self
        finally:
            self.wait_for(runner.cleanup())
            self._loop.call_soon_threadsafe(self._loop.stop)

    def sink(self, value, step_id="sink"):
        """A step that adds to `received`."""
        return step(step_id, "http", "request", url=f"{URL}/sink", json=value)

    def zap(self, *steps, client=None, **more):
        return (client or self.client).start_zap({"steps": list(steps), **more})

    def send(self, url, requests):
        """POST each, a dict of aiohttp's options, and return the bodies of the replies."""

        async def send_all():
            connector = aiohttp.TCPConnector(limit=SENDERS)
            async with aiohttp.ClientSession(connector=connector) as session:
                return await asyncio.gather(*(send_one(session, each) for each in requests))

        async def send_one(session, options):
            async with session.post(**{"url": url} | options) as reply:
                body = await reply.read()
            assert reply.ok, (reply.status, body)
            return body

        return self.wait_for(send_all())

    def wait_for(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result()

    async def _answer(self, request):
        answer = self.routes[request.path](request, await request.content.read())
        answer = await answer if asyncio.iscoroutine(answer) else answer
        return answer if isinstance(answer, web.Response) else web.json_response(answer or {})
