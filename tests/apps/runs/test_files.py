"""A file gives its bytes or its text, or the step fails."""

import base64
import hashlib

import pytest

from tests.factories import ZapFactory
from zapcore.formats.contents import current_files
from zapcore.formats.files import File
from zapcore.mappings import MappingError, compile_template
from zapcore.mappings.conditions import compile_condition

PDF = File("a.pdf", "application/pdf", b"%PDF-1.7\r\n\xff\x00")
NOTES = File("notes.txt", "text/plain; charset=latin-1", 'Zoë <"b">'.encode("latin-1"))
ROWS = File("rows.csv", "application/octet-stream", b"n\r\n12\r\n")
COPY = File("copy.pdf", "application/pdf", PDF.content)
FILES = {"pdf": PDF, "notes": NOTES, "rows": ROWS, "copy": COPY}
TRIGGER = {name: file.as_value() for name, file in FILES.items()}
PDF_BASE64 = base64.b64encode(PDF.content).decode()


class Store:
    def read(self, value):
        return next(file for file in FILES.values() if str(file.id) == value["file_id"])


def render(text, escape=None):
    with current_files.set(Store()):
        return compile_template(text, escape).render(TRIGGER)


@pytest.mark.parametrize(
    ("text", "escape", "expected"),
    [
        ("{{pdf | base64_encode}}", None, PDF_BASE64),
        ("{{notes | base64_encode}}", None, base64.b64encode(NOTES.content).decode()),
        ("{{pdf | hash('md5')}}", None, hashlib.md5(PDF.content).hexdigest()),
        ("{{pdf.name}}, {{pdf | get('size')}}", None, "a.pdf, 12"),
        ("{{absent | default(pdf) | to_list | first}}", None, TRIGGER["pdf"]),
        ("{{notes | upper}}", None, 'ZOË <"B">'),
        ("{{notes | length}}", None, 9),
        ("{{notes | to_list | join}}", None, 'Zoë <"b">'),
        ("{{rows | from_csv}}", None, [{"n": "12"}]),
        ("Notes: {{notes}}", None, 'Notes: Zoë <"b">'),
        ("{{notes}}", "slack", 'Zoë &lt;"b"&gt;'),
        ('{"a": {{notes}}}', "json", '{"a": "Zoë <\\"b\\">"}'),
        ("https://a.example/?q={{rows}}", "url", "https://a.example/?q=n%0D%0A12%0D%0A"),
    ],
)
def test_a_mapping_gives_a_files_bytes_or_text(text, escape, expected):
    assert render(text, escape) == expected


@pytest.mark.parametrize("escape", [None, "json", "url", "header", "csv"])
@pytest.mark.parametrize(
    "text", ["{{pdf}}", "{{$}}", "{{pdf | trim}}", "{{$ | to_json}}", "{{pdf | to_list | join}}"]
)
def test_a_file_that_has_no_text_is_not_written_as_text(text, escape):
    with pytest.raises(MappingError, match=r"a\.pdf is not text.*base64_encode"):
        render("a/" + text, escape)


def test_a_condition_reads_the_contents():
    def holds(field, op, **value):
        with current_files.set(Store()):
            return compile_condition({"field": field, "op": op, **value}).holds(TRIGGER)

    assert holds("{{notes}}", "contains", value="zoë")
    assert not holds("{{notes}}", "contains", value="file_id")
    assert holds("{{notes}}", "eq", value='Zoë <"b">')
    assert holds("{{pdf}}", "eq", value="{{copy}}")
    assert holds("{{pdf}}", "ne", value="")
    assert holds("{{pdf}}", "exists")
    with pytest.raises(MappingError, match=r"a\.pdf is not text"):
        holds("{{pdf}}", "contains", value="invoice")


@pytest.fixture
def run(engine, monkeypatch):
    monkeypatch.setenv("ZAPCORE_EGRESS_ALLOW", "127.0.0.0/8")

    def run(*steps):
        zap = ZapFactory(steps=[{"id": f"s{n}", **step} for n, step in enumerate(steps)])
        files = [File(file.name, file.content_type, file.content) for file in (PDF, NOTES)]
        trigger = {"pdf": files[0].as_value(), "notes": files[1].as_value()}
        [run_id] = engine.fire(zap, trigger, files=files)
        engine.work()
        return engine.read(zap, run_id)

    return run


def step(app, action, **input):
    return {"app": app, "action": action, "input": input}


def test_a_run_sends_contents_from_mappings_and_formatter_steps(run, mock_api):
    sent = {"a": "{{trigger.pdf | base64_encode}}", "b": "{{steps.s0.output}}"}
    sent |= {"c": ["{{trigger.notes}}"], "d": "{{steps.s2.text}}"}
    ended = run(
        step("formatter", "base64_encode", value="{{trigger.pdf}}"),
        step("formatter", "hash", value="{{trigger.pdf}}") | {"after": []},
        step("digest", "append", name="d", entry="{{trigger.pdf}}", count=1) | {"after": "s0"},
        step("http", "request", url=mock_api.on("POST", "/"), json=sent),
    )
    assert ended.steps[1].output["output"] == hashlib.sha256(PDF.content).hexdigest()
    assert mock_api.calls[0].json == {
        "a": PDF_BASE64,
        "b": PDF_BASE64,
        "c": ['Zoë <"b">'],
        "d": "a.pdf",
    }


def test_a_files_id_is_never_sent_for_its_contents(run, mock_api):
    url, pdf = mock_api.on("*", "/"), "{{trigger.pdf}}"
    parts = [{"json": pdf}, {"json": "{{trigger}}"}, {"body": "{{trigger}}"}, {"body": "a" + pdf}]
    parts += [{key: {"a": pdf}} for key in ("form", "query", "headers")]
    steps = [step("http", "request", url=url, **part) for part in parts]
    steps.append(step("formatter", "upper", value=pdf))
    ended = run(*(each | {"after": []} for each in steps))
    assert [each.status for each in ended.steps] == ["failed"] * len(steps)
    assert mock_api.calls == []
