"""The apps for SQL, file servers and language models. Only zapcore's own CPU is counted."""

import json
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from uuid import uuid4

from benchmarks.features.documents import to_file
from benchmarks.features.lab import case
from benchmarks.features.steps import N, each_run_sends, rows
from benchmarks.features.triggers import FOUND, poll_finds
from benchmarks.stand_in import URL, step
from tests.apps.runs.retention.seaweed import ACCESS_KEY, BUCKET, SECRET_KEY, running_seaweed
from tests.support.databases import running_postgres
from tests.support.sshd import running_sshd
from tests.support.stand_ins.language_models import API_KEY, reply_of
from zapcore.runtime.objectstore import ObjectStore


def shop_with_orders(lab, count, id="serial"):
    """Gives its connection, and a function that adds the orders in a range."""
    shop = lab.server(running_postgres).emptied()
    shop.run(f"CREATE TABLE orders (id {id} PRIMARY KEY, n int UNIQUE, email text)")

    def add(start, end):
        made = "SELECT n, n || '@example.com' FROM generate_series(%s::int, %s) n"
        with shop.client() as client:
            client.execute(f"INSERT INTO orders (n, email) {made}", [start, end - 1])

    add(0, count)
    return lab.connect("postgres", shop.fields), add


@case("SQL, a query in each run", "run", 20)
def queries(lab, n):
    shop, _ = shop_with_orders(lab, n)
    sql = "SELECT * FROM orders WHERE n = {{trigger}}"
    read = step("read", "postgres", "query", sql=sql) | shop
    each_run_sends(lab, n, [read, lab.sink("{{steps.read.rows[0].n}}")])


def rows_arrive(lab, old, new, id="serial"):
    shop, add = shop_with_orders(lab, old, id)
    trigger = {"app": "postgres", "event": "new_row", "input": {"table": "orders"}} | shop
    zap = lab.zap(lab.sink("{{trigger.n}}"), trigger=trigger)
    add(old, old + new)
    poll_finds(lab, zap, range(old, old + new))


@case("SQL, `new_row` finds many", "row", 300)
def many_new_rows(lab, n):
    rows_arrive(lab, 10, n)


@case("SQL, `new_row` in a long table of UUIDs", "row", 10_000)
def long_table(lab, n):
    rows_arrive(lab, n, FOUND, "uuid DEFAULT gen_random_uuid()")


@contextmanager
def s3():
    """Gives a connection's fields, and a function that puts a file there."""
    with TemporaryDirectory() as folder, running_seaweed(Path(folder)) as url:
        fields = {"auth": "compatible", "endpoint": url.removesuffix(f"/{BUCKET}")}
        fields |= {"bucket": BUCKET, "access_key_id": ACCESS_KEY, "secret_access_key": SECRET_KEY}
        yield fields, ObjectStore(url, ACCESS_KEY, SECRET_KEY, "us-east-1").put


@contextmanager
def sftp():
    def put(path, content):
        (sshd.home / path).parent.mkdir(exist_ok=True)
        (sshd.home / path).write_bytes(content)

    with running_sshd() as sshd:
        yield sshd.fields, put


def there_and_back(lab, server, value):
    connection = lab.connect(server.__name__, lab.server(server)[0])
    return [
        to_file(value, "{{run.id}}.txt"),
        step("put", server.__name__, "upload", file="{{steps.file.output}}") | connection,
        step("get", server.__name__, "download", path="{{steps.put.path}}") | connection,
    ]


for server in (s3, sftp):

    @case(f"{server.__name__}, a file up and down in each run", "run", 10)
    def small_files(lab, n, server=server):
        read = lab.sink("{{steps.get.file | to_text | to_number}}")
        each_run_sends(lab, n, [*there_and_back(lab, server, "{{trigger | to_text}}"), read])

    @case(f"{server.__name__}, a large file up and down", "KB", 900)
    def large_file(lab, n, server=server):
        steps = there_and_back(lab, server, N)
        lab.fire(lab.zap(*steps, lab.sink("{{steps.get.file.size}}")), "0123456789" * 100 * n)
        assert lab.received == [1000 * n]

    @case(f"{server.__name__}, `list` of a full folder", "file", 200)
    def listing(lab, n, server=server):
        (fields, put), folder = lab.server(server), uuid4().hex
        for i in range(n):
            put(f"{folder}/{i}.csv", b"1")
        read = step("read", server.__name__, "list", folder=folder, pattern="*.csv")
        read |= lab.connect(server.__name__, fields)
        each_run_sends(lab, 5, [read, lab.sink("{{steps.read.count}}")], [n] * 5)


@case("s3, `new_file` finds many", "file", 100)
def new_files(lab, n):
    (fields, put), folder = lab.server(s3), uuid4().hex
    trigger = {"app": "s3", "event": "new_file", "input": {"folder": folder}}
    zap = lab.zap(
        lab.sink("{{trigger.name | to_number}}"), trigger=trigger | lab.connect("s3", fields)
    )
    for i in range(n):
        put(f"{folder}/{i}", b"1")
    poll_finds(lab, zap, range(n))


def extraction(lab, answer, schema):
    lab.routes["/v1/models"] = lambda *_: {"data": [{"id": "m-1"}]}
    lab.routes["/v1/chat/completions"] = lambda *_: reply_of("openai", json.dumps(answer))
    model = lab.connect("ai", {"provider": "openai", "api_key": API_KEY, "base_url": f"{URL}/v1"})
    return step("ask", "ai", "extract", model="m-1", text=f"Order {N}", schema=schema) | model


PERSON = {"type": "object", "required": ["id", "email"]}
PERSON["properties"] = {"id": {"type": "integer"}, "name": {"type": "string"}}
PERSON["properties"]["email"] = {"type": "string", "format": "email"}


@case("AI, `extract`", "run", 50)
def extractions(lab, n):
    ask = extraction(lab, rows(8)[-1], PERSON)
    each_run_sends(lab, n, [ask, lab.sink("{{steps.ask.data.id}}")], [7] * n)


@case("AI, `extract` with a long answer", "row", 300)
def long_extraction(lab, n):
    schema = {"type": "object", "properties": {"people": {"type": "array", "items": PERSON}}}
    ask = extraction(lab, {"people": rows(n)}, schema)
    each_run_sends(lab, 3, [ask, lab.sink("{{steps.ask.data.people | length}}")], [n] * 3)
