"""Zaps in files: applying, testing and importing them."""

from benchmarks.interfaces.zaps import definition, new_connection
from tests.apps.integrations.zapier import exports
from zapcore.formats.yamlio import dump_documents


def files_in_a_folder(bench, size):
    api, folder = bench.stack.account(), bench.folder / f"folder-{size}"
    api.call("POST", "/connections", new_connection("crm"))
    folder.mkdir()

    def write(numbers, note):
        for n in numbers:
            zap = definition(4, key=f"z{n}", connection="crm", note=note)
            (folder / f"z{n}.yaml").write_text(dump_documents([zap]))

    write(range(size), "first")
    bench.stack.env["ZAPCORE_TOKEN"] = api.token
    apply = "apply", f"--url={api.url}", folder, "--on", "--diff", "--prune"
    assert bench.command("apply them by URL", *apply).count("created") == size
    write(range(1, size, 2), "second")
    for n in range(0, size, 10):
        (folder / f"z{n}.yaml").unlink()
    for name, options in (("preview a change of half", ["--dry-run"]), ("make it, and prune", [])):
        assert bench.command(name, *apply, *options).count("note: second") == size // 2
    assert len(api.call("GET", "/workflows?status=off&limit=200")["results"]) == size // 10
    bench.command("export into it", "export", f"--url={api.url}", f"--folder={folder}")
    assert len(list(folder.iterdir())) == size
    for n in range(size):
        test = {"zap": f"z{n}.yaml", "cases": [case(n, 4)]}
        (folder / f"z{n}.test.yaml").write_text(dump_documents([test]))
    assert f"{size:,} passed, 0 failed" in bench.command("test each", "test", folder)
    for n in range(size):  # as `runs --as-test` writes them
        test = {"zap": ".", "key": f"z{n}", "cases": [case(n, 4)]}
        (folder / f"z{n}.test.yaml").write_text(dump_documents([test]))
    assert f"{size:,} passed, 0 failed" in bench.command("test each by its key", "test", folder)


def case(n, steps):
    answers = {f"call_{i}": {"output": {"body": {"id": n + i}}} for i in range(steps)}
    expect = {"status": "completed", "inputs": {"call_1": {"json": {"ref": n, "by": "Ada"}}}}
    return {"name": f"c{n}", "trigger": {"id": 1, "by": "Ada"}, "steps": answers, "expect": expect}


def cases_in_a_test(bench, size):
    zap, test = bench.folder / "tested.yaml", bench.folder / "tested.test.yaml"
    zap.write_text(dump_documents([definition(10, key="tested", connection="crm")]))
    test.write_text(
        dump_documents([{"zap": zap.name, "cases": [case(n, 10) for n in range(size)]}])
    )
    assert f"{size:,} passed, 0 failed" in bench.command("run them", "test", test)


def zaps_from_zapier(bench, size):
    upper = {"transform": "string.upper_case", "inputs": "{{1__name}}"}
    nodes = [
        exports.HOOK,
        exports.only_if(exports.rule("1__email", "icontains", "@")),
        exports.node("ZapierFormatterCLIAPI", "text", **upper),
        exports.node("SlackAPI", "channel_message", channel="C1", text="{{3__output}}"),
        exports.node("UnknownCLIAPI", "create_lead", name="{{3__output}}"),
        exports.post(name="{{3__output}}", email="{{1__email}}"),
    ]
    zaps = [exports.zap(*nodes, title=f"Lead {size} {n}", id=size + n) for n in range(size)]
    file, folder = bench.folder / "zapier.json", bench.folder / f"zapier-{size}"
    file.write_bytes(exports.export(*zaps))
    bench.command("import them", "import", "zapier", file, folder)
    assert len(list(folder.glob("*.yaml"))) == size
    upload = {"file": (file.name, file.read_bytes())}
    report = bench.visit("upload them", "/zaps/import", {"timezone": "UTC"}, files=upload)
    assert f"Lead {size} {size - 1}" in report
    assert f"Lead {size}" in bench.visit("list them", "/zaps?tag=zapier")
    found = bench.visit("search them", f"/zaps?search={size - 7}+lead+{size}")
    assert f"Lead {size} {size - 7}" in found
