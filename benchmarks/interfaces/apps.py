"""Partners' apps with many operations, and long indexes of apps."""

import json

from apps.integrations.partners.archive import pack_folder


def specification(operations):
    fields = {f"field_{n}": {"type": "string", "description": f"Field {n}."} for n in range(8)}
    thing = {"application/json": {"schema": {"$ref": "#/components/schemas/Thing"}}}
    id_ = {"name": "id", "in": "path", "required": True, "schema": {"type": "string"}}
    paths = {
        f"/kind{n}/{{id}}": {
            "put": {
                "operationId": f"changeKind{n}",
                "parameters": [id_],
                "requestBody": {"content": thing},
                "responses": {"200": {"description": "The thing.", "content": thing}},
            }
        }
        for n in range(operations)
    }
    return {
        "openapi": "3.0.3",
        "info": {"title": f"Things {operations}", "version": "1"},
        "servers": [{"url": "https://things.example"}],
        "paths": paths,
        "components": {"schemas": {"Thing": {"type": "object", "properties": fields}}},
    }


def operations_in_an_app(bench, size):
    key = f"things_{size}"
    spec, folder = bench.folder / f"{key}.json", bench.folder / key
    spec.write_text(json.dumps(specification(size)))
    printed = bench.command("integration import", "integration", "import", spec, folder)
    assert f"Imported {size:,} of {size:,}" in printed
    assert "is valid" in bench.command("integration validate", "integration", "validate", folder)
    pushed = bench.command("integration push", "integration", "push", "--account=1", folder)
    assert "version 1" in pushed
    with (folder / "app.yaml").open("a") as manifest:
        manifest.write("# changed\n")
    assert bench.call("push it", "POST", "/integrations", data=pack_folder(folder)).json()
    assert len(bench.call("read the app", "GET", f"/apps/{key}").json()["actions"]) == size
    assert key in bench.call("list all apps", "GET", "/apps").text
    assert key in bench.visit("pick an action", "/zaps/offers")
    assert "change_kind" in bench.visit("its page", f"/apps/{key}")
    assert key in bench.call("a Zap's schema", "GET", "/zap-schema").text


def entries_in_the_indexes(bench, size):
    about = "Manage the contacts, deals and invoices of your **team**, and send them mail. " * 3
    bench.outside.routes["/pieces"] = lambda *_: [
        {"name": f"@shop/piece-tool{n}", "displayName": f"Tool{n} CRM", "description": about}
        for n in range(size // 5)
    ]
    info = {n: {"title": f"Service{n} API", "description": about} for n in range(size)}
    bench.outside.routes["/apis"] = lambda *_: {
        f"service{n}.example": {"versions": {"1": {"info": info[n], "swaggerUrl": f"/{n}.json"}}}
        for n in range(size)
    }
    for key in (redis := bench.stack.redis()).scan_iter("*directory:*"):
        redis.delete(key)
    last = f"Service{size - 1}"
    with bench.timing("console: the search that reads them"):
        assert f"{last} API" in bench.browser.get(f"{bench.stack.url}/apps?search={last}").text
    assert f"{last} API" in bench.visit("search for a name", f"/apps?search={last}")
    assert "Tool1 CRM" in bench.visit("search for common words", "/apps?search=send+invoices")
    assert last in bench.call("search for a name", "GET", f"/directory?search={last}").text
    assert "Slack" in bench.visit("browse", "/apps")
