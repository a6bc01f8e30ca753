"""The editor, on a Zap of many kinds of step that has been run."""

import re

from benchmarks.stand_in import URL, step


def stage(n):
    """Five steps, which read the stage before."""
    name = f"{{{{steps.name_{n - 1}.output}}}}" if n else "{{trigger.customer.name}}"
    is_large = {"field": "{{trigger.lines[*].price | sum}}", "op": "gt", "value": n}
    post = step(f"post_{n}", "http", "request", url=f"{URL}/up", json={"to": name, "n": n})
    return [
        step(f"name_{n}", "formatter", "title", value=name),
        {"id": f"large_{n}", "filter": is_large},
        {"id": f"route_{n}", "paths": [{"name": "large", "when": is_large, "steps": [post]}]},
        step(f"keep_{n}", "storage", "set", key=f"stage {n}", value=name),
    ]


def steps_in_the_editor(bench, size):
    bench.outside.routes["/up"] = lambda *_: {"id": 7, "links": {"self": "/7"}}
    last = size // 5 - 1
    zap = bench.api.start_zap({"steps": [each for n in range(last + 1) for each in stage(n)]})
    page, one = f"/zaps/{zap['workflow_id']}", f"/workflows/{zap['workflow_id']}"
    order = {"customer": {"name": "ada lovelace"}, "lines": [{"sku": "A", "price": 9}] * 20}
    bench.send(zap, [order])
    [run] = bench.api.finished_runs(zap)
    assert run["status"] == "completed"
    assert "keep_0" in bench.visit("its run", f"/runs/{run['execution_id']}")
    assert f"post_{last}" in bench.visit("open it", page)
    assert f"name_{last - 1}" in bench.visit("open a step", f"{page}/form?at=post_{last}")
    assert f"steps.name_{last}" in bench.visit("pick data", f"{page}/data?at=post_{last}")
    for name, change, shown in (
        ("type", {"edit": "set", "at": "keep_0", "path": '["input", "key"]', "value": "k9"}, "k9"),
        ("rename a step", {"edit": "rename", "at": "name_0", "value": "first"}, "steps.first"),
        ("move a step", {"edit": "move", "at": "keep_0", "value": "up"}, "keep_0"),
        ("duplicate a step", {"edit": "duplicate", "at": "first"}, "id: first_2"),
        ("undo", {"edit": "undo"}, "k9"),
    ):
        assert shown in bench.visit(name, f"{page}/edit", change), name
    assert "Ada Lovelace" in bench.visit("test a step", f"{page}/test", {"edit": "", "at": "first"})
    assert "Ada Lovelace" in bench.visit("rehearse", f"{page}/rehearse", {"at": f"keep_{last}"})
    review = bench.visit("review the draft", f"{page}/publish")
    reviewed = re.search(r'name="reviewed" value="(.*?)"', review)[1]
    bench.submit("publish", f"{page}/publish", {"reviewed": reviewed})
    copy = bench.call("duplicate it", "POST", f"{one}/duplicate").json()
    assert copy["definition"]["steps"][0]["id"] == "first"
    assert "trigger" in bench.visit("run it by hand", f"{page}/run")
