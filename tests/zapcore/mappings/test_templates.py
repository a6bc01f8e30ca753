import random

import jsonpath_rfc9535
import pytest

from zapcore.mappings import (
    MISSING,
    InvalidMapping,
    MappingError,
    compile_input,
    compile_path,
    compile_template,
)
from zapcore.runtime.limits import Limit

CONTEXT = {
    "trigger": {
        "id": 9007199254740993,
        "text": "a\0b",
        "nothing": None,
        "yes": True,
        "object": {"b": 1, "a": [2]},
        "lines": [{"unit-price": 2.5, "n": 1}, {"unit-price": 4, "n": 3}],
        "First Name": "Zoë",
        "code": "{{trigger.id}}",
        "order": {"@id": "7", "dc:creator": "Al", "0": "zero"},
    },
    "request": {"headers": {"x-github-event": "push"}},
    "steps": {"find-user": {"found": False}},
}


@pytest.mark.parametrize(
    ("template", "expected"),
    [
        ("{{trigger.id}}", 9007199254740993),
        ("{{ $.trigger.text }}", "a\0b"),
        ("{{trigger.object}}", {"b": 1, "a": [2]}),
        ("{{trigger.object}} {{trigger.yes}}", '{"b":1,"a":[2]} true'),
        ("<{{trigger.absent}}{{trigger.nothing}}>", "<>"),
        ("{{trigger.code}}!", "{{trigger.id}}!"),
        ("{{trigger.absent}}", MISSING),
        ("{{trigger.text[0]}}", MISSING),
        ("{{trigger.text.length}}", MISSING),
        ("{{trigger.lines.absent}}", MISSING),
        ({"a": "{{trigger.absent}}", "b": "{{trigger.nothing}}"}, {"b": None}),
        (["{{trigger.absent}}", 1], [None, 1]),
        ({"{{trigger.order.@id}}": 1, "{{trigger.absent}}": 2}, {"7": 1}),
        ("{{trigger.lines[-1].n}}", 3),
        ("{{trigger.lines.1.n}}", 3),
        ("{{trigger.order.0}}", "zero"),
        ("{{trigger.lines[*].n}}", [1, 3]),
        ("{{trigger.lines[?@.unit-price > 2.5].n}}", [3]),
        ("{{trigger.lines[?@.n == 1 || @.n == $.trigger.object.b].n | first}}", 1),
        ("{{trigger.absent.*}}", []),
        ("{{trigger..unit-price}}", [2.5, 4]),
        ("{{trigger['First Name']}}", "Zoë"),
        ("{{trigger.order.dc:creator}}", "Al"),
        ("{{request.headers.x-github-event}}", "push"),
        ("{{request.headers['X-GitHub-Event']}}", "push"),
        ("{{steps.find-user.found}}", False),
        ('{{trigger.absent | default("a }} | b")}}', "a }} | b"),
        ("{{trigger.absent | default('it\\'s')}}", "it's"),
        ('{{trigger.absent|default({"a":{"b":1}})}}', {"a": {"b": 1}}),
        ("{{trigger.lines[0].unit-price | multiply(trigger.lines[1].n | add(1))}}", 10),
        ('{"a":{"b":{{trigger.yes}}}}', '{"a":{"b":true}}'),
        ("{{{trigger.yes}}}", "{true}"),
        ('{{"{{"}}name}}', "{{name}}"),
        ("no }} mappings", "no }} mappings"),
    ],
)
def test_rendering(template, expected):
    assert compile_template(template).render(CONTEXT) == expected


def test_key_order_is_kept_and_missing_mappings_are_listed_once():
    missing = []
    template = compile_template({"z": "{{a}}", "y": 1, "x": "{{b}}{{b}}", "w": "{{c|default(1)}}"})
    assert list(template.render({"a": 1}, missing)) == ["z", "y", "x", "w"]
    assert missing == ["{{b}}"]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("{{a", "never closed"),
        ("{{a}", "never closed"),
        ("{{a['b]}}", "quote is never closed"),
        ("{{}}", "Expected a path"),
        ("{{a.First Name}}", "in brackets"),
        ("{{a * 2}}", "use functions"),
        ("{{a | default(\u201cx\u201d)}}", "curly quote"),
        ("{{a[\u2018x\u2019]}}", "curly quotes"),
        ('{{a | default("x)}}', "quotes are paired"),
        ("{{a | lowr}}", "Did you mean 'lower'"),
        ("{{a | truncate}}", "needs 'length'"),
        ("{{a | trim(1)}}", "too many"),
        ("{{a | round(place=1)}}", "Did you mean 'places'"),
        ('{{a | round("two")}}', "not a number"),
        ("{{a[?match(@)]}}", "not a valid JSONPath"),
        ("{{a" + " | trim" * 200 + "}}", "at most 100"),
    ],
)
def test_mistakes_are_explained(text, words):
    with pytest.raises(InvalidMapping) as caught:
        compile_template({"json": {"list": [text]}})
    [(field, message)] = caught.value.problems
    assert field == "json.list[0]"
    assert words in message


def test_a_required_input_fails_when_its_mapping_is_missing():
    values = {"to": "{{to}}", "text": "Hi {{name}}", "code": "{{ not mapped", "cc": "{{cc}}"}
    template = compile_input(values, {}, required=["to", "text"], literal=["code"])
    assert template.render({"to": "a"}) == {"to": "a", "text": "Hi ", "code": "{{ not mapped"}
    missing = []
    with pytest.raises(MappingError, match=r"\{\{to\}\} is missing.*'to' is required"):
        template.render({}, missing)
    assert missing == ["{{to}}"]
    assert template.without(["to", "code"]).render({}) == {"text": "Hi "}


@pytest.mark.parametrize("mapping", ["{{steps}}", "{{$}}", "{{$.*}}"])
def test_a_rendered_root_does_not_change_as_the_run_goes_on(mapping):
    context = {"steps": {"first": 1}}
    rendered = compile_template(mapping).render(context)
    context["steps"]["later"] = rendered
    assert "first" in str(rendered)
    assert "later" not in str(rendered)


def test_a_path_that_explodes_is_stopped(monkeypatch):
    monkeypatch.setattr("zapcore.mappings.filters.MAPPING_WORK", Limit("SMALL", 5000))
    deep = 1
    for _ in range(60):
        deep = [deep, 1]
    for path in ("$..*..*..*..*", "$..[?$..[?$..x]]"):
        with pytest.raises(MappingError, match="limit of 5,000 visits"):
            compile_path(path).find(deep)


@pytest.mark.parametrize(
    "template",
    ["{{x}}" * 6, ["{{x}}"] * 6, ["{{$}}"] * 6, "{{x" + " | concat(x)" * 6 + "}}", "{{$..*..*}}"],
)
def test_output_is_bounded(template, monkeypatch):
    monkeypatch.setattr("zapcore.mappings.budget.MAPPING_BYTES", Limit("SMALL", 5000))
    with pytest.raises(MappingError, match="limit of 5,000 bytes"):
        compile_template(template).render({"x": [[[[["a" * 1000]]]]]})


def test_paths_agree_with_the_standard():
    rng = random.Random(1)
    segments = [".a", ".b", "['a']", "[0]", "[-1]", "[5]", ".*", "..a", "[1:]", "[?@.a]", "[0,1]"]

    def document(depth):
        kind = rng.randrange(3) if depth else 0
        if kind == 0:
            return rng.choice([None, 0, "text", False])
        children = [document(depth - 1) for _ in range(2)]
        return children if kind == 1 else dict(zip("ab", children, strict=True))

    for _ in range(1000):
        text, value = "$" + "".join(rng.choices(segments, k=rng.randrange(4))), document(4)
        query = jsonpath_rfc9535.compile(text)
        expected = query.find(value).values()
        if not any(mark in text for mark in ("*", "..", ":", "?", ",")):
            expected = expected[0] if expected else MISSING
        assert compile_path(text).find(value) == expected, text


def test_any_text_compiles_or_is_refused():
    rng = random.Random(2)
    pieces = [
        *"{}[]().,|'\"\\$@*?:-= 1é\0",
        "{{",
        "}}",
        "trigger",
        "default(",
        "..",
        "[?@",
        "1e999",
    ]
    rendered = 0
    for _ in range(5000):
        text = "{{trigger" + "".join(rng.choices(pieces, k=rng.randrange(8))) + "}}"
        try:
            template = compile_template(text)
        except InvalidMapping:
            continue
        template.render(CONTEXT)
        rendered += 1
    assert 500 < rendered < 4000
