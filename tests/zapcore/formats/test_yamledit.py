import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from zapcore.formats.jsonio import load_document
from zapcore.formats.yamledit import reads_as, rewrite

TEXT = """\
# c1 é😀
name: "a # b"  # c2
trigger:
  app: webhook  # c3
  input:
    # c4
    secret: hush  # c5
steps:
  # c6
  - id: one
    code: |
      # code
      x = 1

  # c7
  - {id: two}  # c8
"""
SHAPES = [
    "{name: a, trigger: 1, steps: []}".encode("utf-16-le").decode(),
    TEXT,
    TEXT.replace("\n  - ", "\n- ").replace("\n    code", "\n  code").rstrip(),
    "\ufeff" + TEXT,
    TEXT.replace("a # b", "a" + "\u2028" * 30),
    "{name: a, trigger: {app: b},  # c1\n steps: []}",
    '{"name": "a",\n\t"trigger": {}, "steps": [1]}',
    "name: a\ntrigger: &t  # c1\n  app: b\nsteps:  # c2\n  - *t\n  - 2",
    "name: a\n<<: {trigger: {app: b}}  # c1\nsteps: []  # c2",
    "name: &n a\ntrigger: *n  # c1\nsteps:\n  -\n  - *n",
]
VALUES = st.recursive(
    st.text(" \n:-a'", max_size=4) | st.integers(),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from("ab"), inner),
    max_leaves=4,
)


def test_only_what_changes_is_written_anew():
    zap = load_document(TEXT.encode())
    zap["steps"].insert(1, {"id": "new"})
    assert rewrite(TEXT, zap) == TEXT.replace("\n  # c7", "\n  - id: new\n  # c7")
    zap = load_document(TEXT.encode())
    zap["trigger"]["input"] = {}
    was = "  input:\n    # c4\n    secret: hush  # c5\n"
    assert rewrite(TEXT, zap) == TEXT.replace(was, "  # c4\n  # c5\n  input: {}\n")


def test_a_number_is_not_taken_for_a_boolean():
    assert rewrite("a: 1  # c\n", {"a": True}) == "# c\na: true\n"


@pytest.mark.parametrize("last", ["Wait...", "Wait\n...\n", "Wait\n\n"])
def test_the_end_of_a_value_is_not_taken_for_the_end_of_the_document(last):
    assert load_document(rewrite("a: 1\n", {"a": last}).encode()) == {"a": last}


@pytest.mark.parametrize("text", SHAPES)
@settings(max_examples=12, derandomize=True, deadline=None)
@given(value=VALUES, place=st.integers(-1, 2))
def test_the_text_says_what_is_wanted_and_keeps_every_comment(text, value, place):
    zap = load_document(text.encode())
    if place < 0:
        zap["trigger"] = value
    else:
        zap["steps"].insert(place, value)
    edited = rewrite(text, zap)
    assert reads_as(edited, zap) and "\0" not in edited
    assert re.findall(r"# c\d", edited) == re.findall(r"# c\d", text)
