"""An account's stored values, and its assistant."""

from benchmarks.interfaces.zaps import definition, new_connection
from benchmarks.stand_in import URL, step


def stored_values(bench, size):
    keep = step("keep", "storage", "set", key=f"{size}:{{{{trigger.n}}}}", value="{{trigger}}")
    zap = bench.api.start_zap({"steps": [keep]})
    bench.send(zap, [{"n": n, "note": "lorem ipsum " * 100} for n in range(size)])
    bench.wait_for(zap, "completed", size)
    one = f"/storage/{size}:7"
    assert len(bench.call("list them", "GET", "/storage?limit=200").json()["results"]) == 200
    [last] = bench.call("by a prefix", "GET", f"/storage?prefix={size}:{size - 1}").json()[
        "results"
    ]
    assert last["value"]["n"] == size - 1
    assert f"{size}:0" in bench.visit("list them", f"/storage?prefix={size}:")
    bench.call("change one", "PUT", one, json={"value": 8})
    assert bench.call("read it", "GET", one).json()["value"] == 8
    bench.call("delete it", "DELETE", one)


def zaps_for_an_assistant(bench, size):
    api, bench.outside.routes["/things/0"] = bench.stack.account(), lambda *_: {"id": 7}
    connection = new_connection("crm")
    connection["fields"]["base_url"] = URL
    api.call("POST", "/connections", connection)
    keys = [f"z{n}" for n in range(size)]
    zaps = [definition(1, key=key, connection="crm") for key in keys]
    for start in range(0, size, 50):
        api.call("POST", "/apply", {"zaps": zaps[start:][:50], "on": True})
    asked = {"name": "assistant", "connections": ["crm"], "zaps": keys[:100]}
    headers = {"Authorization": f"Bearer {api.call('POST', '/tokens', asked)['token']}"}

    def use(tool, **arguments):
        call = {"method": "tools/call", "params": {"name": tool, "arguments": arguments}}
        options = {"json": {"jsonrpc": "2.0", "id": 1, **call}, "headers": headers}
        for _ in range(2):
            result = bench.call(tool, "POST", f"{api.url}/mcp", **options).json()["result"]
            assert not result["isError"], result
        return result["structuredContent"]

    assert len(use("list_zaps")["zaps"]) == min(size, 100)
    assert use("find_actions", query="http request")["actions"][0]["action"] == "request"
    assert "url" in str(use("describe_action", app="http", action="request"))
    read = use("run_action", app="http", action="request", input={"url": "/things/0"})
    assert read["output"]["body"] == {"id": 7}
    assert use("run_zap", zap="z7", trigger={"id": 1, "by": "Ada"})["status"] == "completed"
