"""Making and reading files and documents."""

from base64 import b64encode

from benchmarks.features.lab import case
from benchmarks.features.steps import N, each_run_sends, loop, rows
from benchmarks.stand_in import step
from tests.support.documents import pdf

# What each row is in a document, the document, and a mapping of it that gives the number of rows.
MARKUP = {
    "`from_xml`": ('<o id="{id}"><by>{name}</by></o>', "<a>{}</a>", "from_xml | get('a.o')"),
    "`select_html`": (
        '<tr><td class="by">{name}<td><a href="mailto:{email}">Write</a>',
        "<table>{}</table>",
        "select_html('tr > td.by + td a', 'href')",
    ),
    "`markdown_to_html`": (
        "| **{name}** | [Write](mailto:{email}) |\n",
        "| Name | Mail |\n|---|---|\n{}",
        "markdown_to_html | extract_all('<strong>')",
    ),
}


def to_file(value, name, **more):
    return step("file", "formatter", "to_file", value=value, name=name, **more)


for name, (row, whole, mapping) in MARKUP.items():

    @case(f"document, {name}", "row", 2000)
    def markup(lab, n, row=row, whole=whole, mapping=mapping):
        text = whole.format("".join(row.format(**each) for each in rows(n)))
        zap = lab.zap(lab.sink(f"{{{{trigger.text | {mapping} | length}}}}"))
        lab.fire(zap, {"text": text})
        assert lab.received == [n]


@case("document, `pdf_text`", "page", 20)
def pdf_pages(lab, n):
    content = pdf(*["Invoice of the month\n" + "One widget, at 9.50 for each\n" * 40] * n)
    count = lab.sink("{{steps.file.output | pdf_text | extract_all('Invoice') | length}}")
    lab.fire(lab.zap(to_file(N, "a.pdf", base64=True), count), b64encode(content).decode())
    assert lab.received == [n]


for kind in ("csv", "xlsx"):

    @case(f"file, {kind} made and read", "row", 3000)
    def table(lab, n, kind=kind):
        last = lab.sink(f"{{{{steps.file.output | from_{kind} | last | get('email')}}}}")
        lab.fire(lab.zap(to_file(N, f"people.{kind}"), last), rows(n))
        assert lab.received == [f"p{n - 1}@example.com"]

    @case(f"file, a small {kind} in each run", "run", 30)
    def small_tables(lab, n, kind=kind):
        number = lab.sink(f"{{{{steps.file.output | from_{kind} | get('[0].n') | to_number}}}}")
        each_run_sends(lab, n, [to_file([{"n": N}], f"one.{kind}"), number])


@case("file, many zipped and unzipped", "file", 90)
def archive(lab, n):
    steps = [
        loop(N, to_file("{{item | to_json}}", "{{item.id}}.json")),
        step("pack", "formatter", "zip", value="{{steps.each.items[*].file.output}}"),
        step("open", "formatter", "unzip", value="{{steps.pack.output}}"),
        loop("{{steps.open.output}}", lab.sink("{{item | from_json | get('id')}}"), step_id="read"),
    ]
    lab.fire(lab.zap(*steps), rows(n))
    assert lab.received == list(range(n))
