"""Mappings and each family of functions, over a payload of many rows."""

from benchmarks.features.lab import case
from benchmarks.stand_in import step

RUNS = 5

# Each mapping gives the number of rows.
OVER_ROWS = {
    "wildcard": "trigger.rows[*].email | length",
    "filter": "trigger.rows[?@.price >= 0].id | length",
    "descent": "trigger..email | length",
    "lists": "trigger.rows | sort('name') | unique('email') | pluck('id') | reverse | length",
    "numbers": "trigger.rows[*].quantity | sum",
    "text": "trigger.text | lower | replace('<b>', '') | split('</p>') | compact | length",
    "HTML": "trigger.text | strip_html | extract_all('Person') | length",
    "patterns": "trigger.text | replace_pattern('Person ([0-9]+)', '$1') | extract_emails | length",
    "encodings": "trigger.rows | to_json | base64_encode | base64_decode | from_json | length",
    "CSV": "trigger.rows | to_csv | from_csv | length",
}

# Each mapping of one row, and what it gives.
OF_A_ROW = {
    "text": ("trigger.name | trim | title | slug | truncate(20)", "ada-lovelace"),
    "numbers": ("trigger.price | to_number | multiply(3) | round(2) | currency", "$3,703.50"),
    "dates": ("trigger.at | shift_date('1d') | format_date('D MMM', 'Europe/Paris')", "3 Jan"),
    "patterns": ("trigger.name | extract('L([a-z]+)')", "ovelace"),
}
ROW = {"name": " ada Lovelace ", "price": "$1,234.50", "at": "Sat, 2 Jan 2027 09:00:00 GMT"}


def payload(count):
    rows = [
        {"id": i, "name": f"Person {i}", "email": f"p{i}@example.com", "price": i, "quantity": "1"}
        for i in range(count)
    ]
    text = "".join("<p><b>{name}</b> is at {email}</p>".format(**row) for row in rows)
    return {"rows": rows, "text": text}


for name, mapping in OVER_ROWS.items():

    @case(f"mapping over rows, {name}", "row", RUNS * 1000)
    def over_rows(lab, n, mapping=mapping):
        lab.fire(lab.zap(lab.sink(f"{{{{{mapping}}}}}")), *[payload(n // RUNS)] * RUNS)
        assert lab.received == [n // RUNS] * RUNS


for name, (mapping, expected) in OF_A_ROW.items():

    @case(f"100 mappings in a step, {name}", "mapping", 2000)
    def of_a_row(lab, n, mapping=mapping, expected=expected):
        lab.fire(lab.zap(lab.sink([f"{{{{{mapping}}}}}"] * 100)), *[ROW] * (n // 100))
        assert lab.received == [[expected] * 100] * (n // 100)


@case("formatter step", "run", 200)
def formatter_step(lab, n):
    shout = step("shout", "formatter", "upper", value="{{trigger}}")
    lab.fire(lab.zap(shout, lab.sink("{{steps.shout.output}}")), *["ada"] * n)
    assert lab.received == ["ADA"] * n
