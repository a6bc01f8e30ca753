"""Mapped text in a body or a URL, and fields mapped out of a body that has none."""

import csv
import io
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from zapcore.formats.files import File
from zapcore.formats.origins import extend_url
from zapcore.mappings import (
    MISSING,
    MappingError,
    compile_input,
    compile_template,
    escape_for_content_type,
)
from zapcore.net.redaction_mark import MARK

AWKWARD = 'a "b", \\ c;\nd'


def body(content_type, text, x):
    return compile_template(text, escape_for_content_type(content_type)).render({"x": x})


@settings(max_examples=60)
@given(st.text('a,;"\r\n \t|\\\ufffc'), st.sampled_from(",;\t|"))
def test_a_value_stays_in_its_csv_cell(x, delimiter):
    cells = ["{{x}}", "Dear {{x}} {{x}}", '"<""{{x}}>"', '"a,b"']
    text = body("text/csv", f"{delimiter.join('abcd')}\r\n{delimiter.join(cells)}\r\n", f"x{x}")
    rows = list(csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, strict=True))
    assert rows == [list("abcd"), [f"x{x}", f"Dear x{x} x{x}", f'<"x{x}>', "a,b"]]


@pytest.mark.parametrize(
    ("content_type", "text", "x", "sent"),
    [
        ("text/csv", "1,{{x}},{{y}},z\n", "Ann", "1,Ann,,z\n"),
        ("text/csv", "1,{{x}}", "=SUM(A1)", "1,'=SUM(A1)"),
        ("text/csv", "a,b\n{{x | to_csv}}", [[1, "p,q"]], 'a,b\n1,"p,q"\r\n'),
        ("text/csv", "a,b\n{{x | raw}}", "1,2", "a,b\n1,2"),
        ("text/tab-separated-values", "1\t{{x}}", 'a, "b"', '1\ta, "b"'),
        ("application/jsonl", '{"a": "{{x}}"}\n', "a\nb", '{"a": "a\\nb"}\n'),
        ("application/x-amz-json-1.1", '{"a": {{x}}}', "a", '{"a": "a"}'),
        ("application/graphql", '{a(n: "{{x}}")}', 'a"\n', '{a(n: "a\\"\\n")}'),
        ("application/graphql", '# "\n{a(s: "", n: {{x}})}', "12", '# "\n{a(s: "", n: 12)}'),
        ("application/graphql", "{a(n: {{x | to_json}})}", "a b", '{a(n: "a b")}'),
        ("application/graphql", '{a(n: """{{x}}""")}', 'a "b"\nc', '{a(n: """a "b"\nc""")}'),
        ("application/yaml", "name: {{x}}", "Ann Lée", "name: Ann Lée"),
        ("text/plain", "Hi {{x}}", AWKWARD, f"Hi {AWKWARD}"),
    ],
)
def test_a_body_is_escaped_for_its_type(content_type, text, x, sent):
    assert body(content_type, text, x) == sent


@pytest.mark.parametrize(
    ("content_type", "text", "x"),
    [
        ("text/tab-separated-values", "1\t{{x}}", "a\tb"),
        ("application/graphql", "{a(n: {{x}})}", "1) {secret} b(n: 2"),
        ("application/graphql", '{a(n: """{{x}}""")}', 'a""" b'),
        ("application/yaml", "name: {{x}}", "a\nadmin: true"),
        ("application/sql", "select '{{x}}'", "O'Neil"),
    ],
)
def test_text_that_cannot_be_escaped_fails(content_type, text, x):
    with pytest.raises(MappingError):
        body(content_type, text, x)


def test_a_graphql_query_in_json_keeps_its_strings_closed():
    query = 'mutation { add(name: "{{x}}") { id } }'
    wanted = {"query": f"mutation {{ add(name: {json.dumps(AWKWARD)}) {{ id }} }}"}
    assert compile_input({"json": {"query": query}}).render({"x": AWKWARD})["json"] == wanted
    assert json.loads(body("application/json", json.dumps({"query": query}), AWKWARD)) == wanted
    search = compile_input({"json": {"query": "find {{x}}"}}).render({"x": AWKWARD})
    assert search["json"]["query"] == f"find {AWKWARD}"


@pytest.mark.parametrize(
    ("base", "rest", "url"),
    [
        ("https://a.example/v1?k=1", "/deals", "https://a.example/v1/deals?k=1"),
        ("https://a.example/v1/?k=a/", "deals?p=2", "https://a.example/v1/deals?k=a/&p=2"),
        ("https://a.example/v1?k=1&p=1", "?p=2", "https://a.example/v1?k=1&p=2"),
        ("https://a.example/v1#top", "/deals/", "https://a.example/v1/deals/"),
        ("https://a.example/v1/", "?p=2", "https://a.example/v1/?p=2"),
        ("https://a.example?k=1", "/deals", "https://a.example/deals?k=1"),
    ],
)
def test_a_path_goes_before_the_query_of_its_base(base, rest, url):
    assert extend_url(base, rest) == url
    if rest[0] in "/?":
        assert compile_template("{{x}}" + rest, "url").render({"x": base}) == url


@pytest.mark.parametrize("x", ["..", "../admin", "a/%2E%2e/b"])
def test_a_mapped_path_cannot_leave_the_base_url(x):
    with pytest.raises(MappingError, match="leave the base URL"):
        compile_template("{{x}}/notes", "url").render({"x": x})


@pytest.mark.parametrize(
    "path", ["steps.a.body.id", "steps.a.body[0]", "steps.a.body.rows[*].id", "trigger.id"]
)
@pytest.mark.parametrize(
    "unread", ['Warning: x\n{"id": 1}', File("a", "application/zip", b"").as_value()]
)
def test_a_field_of_a_body_that_was_not_read_is_an_error(path, unread):
    with pytest.raises(MappingError, match="so it has no field"):
        compile_template("{{" + path + " | default(1)}}").render(
            {"trigger": unread, "steps": {"a": {"body": unread}}}
        )


@pytest.mark.parametrize("read", ["", {"customer": "cus_1"}, {"customer": None}, []])
def test_an_absent_field_is_still_only_missing(read):
    template = compile_template("{{steps.a.body.customer.name}}")
    assert template.render({"steps": {"a": {"body": read}}}) is MISSING


def run_data(body):
    reply = {"status": 200, "headers": {}, "body": body}
    loop = {"items": [{"a": reply | {"body": {"id": 1}}}, {"a": reply}]}
    return {"steps": {"call": {"result": reply}, "loop": loop}}


@pytest.mark.parametrize(
    "mapping",
    [
        "steps.call.result.body.id",
        "steps.call.result | get('body.id')",
        "steps.loop.items[1].a.body.id",
        "steps.loop.items[*].a.body.id",
        "steps.loop.items | pluck('a.body.id')",
    ],
)
def test_a_body_that_was_not_read_is_noticed_by_every_road_to_it(mapping):
    template = compile_template("{{" + mapping + "}}")
    for unread in ("Signed out", File("a", "application/zip", b"").as_value(), [{"id": 1}]):
        with pytest.raises(MappingError, match='has no field "id"'):
            template.render(run_data(unread))
    for read in ("", {}, [], None):
        assert template.render(run_data(read)) in (MISSING, [1], [1, None])


@pytest.mark.parametrize("mapping", ["trigger.payload.id", "trigger.payload | get('id')"])
def test_json_within_a_field_must_be_read_first(mapping):
    with pytest.raises(MappingError, match="from_json"):
        compile_template("{{" + mapping + "}}").render({"trigger": {"payload": '{"id": 1}'}})


@pytest.mark.parametrize("cut", ["slice(0, 8)", "upper | truncate(12)", "slice(9, 14)"])
def test_no_part_of_a_redaction_mark_is_passed_on(cut):
    data = {"trigger": {"h": f"Bearer {MARK}"}}
    with pytest.raises(MappingError, match="not passed on"):
        compile_template("{{trigger.h | " + cut + "}}").render(data)
    assert compile_template("{{trigger.h | slice(0, 6)}}").render(data) == "Bearer"


def test_a_csv_column_in_the_wrong_case_is_not_left_empty():
    with pytest.raises(MappingError, match="Did you mean 'b'"):
        compile_template('{{trigger | to_csv(columns=["B"])}}').render({"trigger": [{"b": 1}]})
