"""Mapped text shows as it is in Markdown, as judged by a CommonMark parser."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from zapcore.mappings import compile_template

PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])
PIECES = [*"*_`~\\[]()<>#-+=|!&$:@. \n\tab1", "```", "    ", "1. ", "&amp;", "<b>", "\n\n", "---"]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=12).map("".join).filter(str.strip)


def write(escape, template, value):
    return compile_template(template, escape).render({"x": value})


def shown(markdown):
    """The markup, apart from paragraphs and lines, and the text that can be seen."""
    tokens = [each for block in PARSER.parse(markdown) for each in block.children or [block]]
    markup = {each.type for each in tokens} - {"text", "softbreak", "hardbreak"}
    text = "".join(each.content for each in tokens).replace("\u2060", "")
    return markup - {"paragraph_open", "paragraph_close"}, "".join(text.split())


@pytest.mark.parametrize("escape", ["commonmark", "github"])
@pytest.mark.parametrize(
    "template",
    [
        "z\n{{x}}",
        "z\n\n{{x}}z",
        "Said: {{x}} z",
        "it`s {{x}} z",
        "Run ` {{x}} ` now",
        "```\n{{x}}\n```\nz",
        "> ~~~\n> {{x}}\n> ~~~",
        "| A | B |\n|-|-|\n| {{x}} | z |",
        "|A|B|\n|-|-|\n|{{x}}|z|",
        "From **{{x}}** z",
        "**From {{x}}** z",
        "[{{x}}](https://x.test) z",
    ],
)
@settings(max_examples=60, derandomize=True)
@given(text=TEXTS)
def test_text_shows_as_it_is_wherever_it_is_mapped(escape, template, text):
    markup, around = shown(write(escape, template, "Q"))
    expected = around.replace("Q", "".join(text.split()))
    assert shown(write(escape, template, text)) == (markup, expected)


@pytest.mark.parametrize(
    ("template", "text", "written"),
    [
        (
            "[Open]({{x}})",
            "https://x.test/a_b?c=1&d=(2) e",
            "[Open](https://x.test/a_b?c=1&d=%282%29%20e)",
        ),
        ("[Open]({{x}})", "javascript:alert(1)", "[Open](about:invalid)"),
        ("https://x.test/{{x}}", "a_b c", "https://x.test/a_b%20c"),
        ("<div>{{x}}</div>", "<i>*", "<div>&#60;i&#62;&#42;</div>"),
        ("```\n{{x}}\n```", "a_b @ann #1 <i>", "```\na_b @ann #1 <i>\n```"),
        ("{{x}}", "Hi! It is -5 at 10:30:45, or $3.50.", "Hi! It is -5 at 10:30:45, or $3.50."),
        ("{{x}}", "!1 GH-2 @_a :x:", "!\u20601 GH\u2060-2 @\u2060\\_a :\u2060x:"),
        ("{{x}}", "Fixes https://x.test/a/b/issues/1", "Fixes\u2060 https://x.test/a/b/issues/1"),
        ("{{x | raw}}", "**@ann** fixes #1", "**@ann** fixes #1"),
        ("{{x}}", "     ", "     "),
        ("**{{x}}**", "Ann ", "**Ann**"),
        ("**{{x}}**", "", "**\u2060**"),
        ("**Note:** {{x}} **!**", "a\n\nb ", "**Note:** a\n\nb  **!**"),
        ("> {{x}}", "a\n\nb", "> a\n> \n> b"),
        ("1. Said: {{x}}", "a\r\n\r\nb", "1. Said: a\n   \n   b"),
        ("## {{x}}", "a\nb", "## a b"),
    ],
)
def test_links_code_and_references(template, text, written):
    assert write("github", template, text) == written
