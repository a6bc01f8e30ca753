"""Times calls, pages and commands on a real stack."""

import resource
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from http.client import HTTPConnection
from pathlib import Path
from threading import Event
from typing import NamedTuple

import requests

from benchmarks.workloads.lists import sign_in
from tests.support.waiting import eventually

READS = 3
PROBE_SECONDS = 0.01


class Timing(NamedTuple):
    """In milliseconds."""

    wall: float
    cpu: float  # of the web server, PostgreSQL and commands; it holds on a busy machine
    stall: float  # the longest that a hook waited meanwhile; 0 if that was not measured


class Bench:
    def __init__(self, stack, folder, outside):
        self.stack, self.folder, self.outside = stack, folder, outside
        self.api, self.browser = stack.first_account(), sign_in(stack)
        self.timings = defaultdict(dict)  # by operation, then by size
        self.size = None

    @contextmanager
    def timing(self, name):
        """Of several timings with one name and size, the quickest counts."""
        done = Event()
        with ThreadPoolExecutor(1) as pool:
            if name.startswith("command"):  # it is in a process of its own
                done.set()
            stall = pool.submit(self._longest_wait, done)
            before, began = self._cpu_seconds(), time.perf_counter()
            try:
                yield
            finally:
                done.set()
            wall, cpu = time.perf_counter() - began, (self._cpu_seconds() - before).total()
        self.record(name, Timing(1000 * wall, 1000 * cpu, 1000 * stall.result()))

    def record(self, name, timing):
        self.timings[name][self.size] = min(timing, self.timings[name].get(self.size, timing))

    def call(self, name, method, path, **options):
        return self._request(f"API: {name}", self.api, method, path, **options)

    def visit(self, name, path, form=None, **options):
        """The text of a page, or of the answer to a form."""
        kind = "admin" if path.startswith("/admin") else "console"
        token = {"X-CSRFToken": self.browser.cookies["csrftoken"]}
        method, url = "POST" if form else "GET", self.stack.url + path
        options |= {"data": form, "headers": token, "allow_redirects": False}
        return self._request(f"{kind}: {name}", self.browser, method, url, **options).text

    def submit(self, name, path, form):
        """Where the form leads."""
        token = {"X-CSRFToken": self.browser.cookies["csrftoken"]}
        options = {"data": form, "headers": token, "allow_redirects": False, "also": (302, 303)}
        url = self.stack.url + path
        return self._request(f"console: {name}", self.browser, "POST", url, **options).next.path_url

    def command(self, name, *arguments):
        with self.timing(f"command: {name}"):
            return self.stack.run(*arguments).stdout

    def send(self, zap, events):
        for start in range(0, len(events), 1000):
            requests.post(
                zap["hook_url"], json=events[start:][:1000], timeout=60
            ).raise_for_status()

    def wait_for(self, zap, status, count):
        """Until that many of the Zap's runs have the status."""
        query = """SELECT (SELECT count(*) FROM runs_run WHERE zap_id = %(id)s AND status = %(is)s)
            + (SELECT count(*) FROM runs_finishedrun WHERE zap_id = %(id)s AND status = %(is)s)"""
        wanted = {"id": zap["workflow_id"], "is": status}
        eventually(lambda: self.stack.sql(query, wanted) == [(count,)], timeout=300)

    def _request(self, name, session, method, url, also=(), **options):
        for _ in range(READS if method == "GET" else 1):
            with self.timing(name):
                reply = session.request(method, url, **options)
            assert reply.status_code in (*range(200, 300), *also), (name, reply, reply.text[:1000])
        return reply

    def _longest_wait(self, done):
        longest = 0
        with closing(HTTPConnection("127.0.0.1", self.stack.port)) as web:
            while not done.wait(PROBE_SECONDS):
                began = time.perf_counter()
                web.request("POST", "/hooks/")  # refused without a query
                web.getresponse().read()
                longest = max(longest, time.perf_counter() - began)
        return longest

    def _cpu_seconds(self):
        """psutil counts in hundredths of a second, which is more than most calls take."""
        spent = Counter(commands=sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]))
        for top in (*self.stack.children("web"), *self.stack.children("postgres")):
            for process in top.children():
                with suppress(OSError):
                    nanoseconds = Path(f"/proc/{process.pid}/schedstat").read_text().split()[0]
                    spent[process.pid] = int(nanoseconds) / 1e9
        return spent
