"""Each feature's cost for a unit of work, on a small input and on one ten times larger."""

import sys

from benchmarks.features import (  # noqa: F401 (they add the cases)
    documents,
    hooks,
    mappings,
    servers,
    steps,
    triggers,
)
from benchmarks.features.lab import CASES, open_lab
from benchmarks.stand_in import URL

ENV = {
    "ZAPCORE_APP_GOOGLE_SHEETS_CLIENT_ID": "benchmark",
    "ZAPCORE_APP_GOOGLE_SHEETS_CLIENT_SECRET": hooks.SECRET,
    "ZAPCORE_APP_GOOGLE_SHEETS_ORIGIN": URL,
    "ZAPCORE_APP_SLACK_ORIGIN": URL,
    "ZAPCORE_APP_SLACK_CLIENT_ID": "benchmark",
    "ZAPCORE_APP_SLACK_CLIENT_SECRET": hooks.SECRET,
    "ZAPCORE_APP_SLACK_SIGNING_SECRET": hooks.SECRET,
    "ZAPCORE_APP_EMAIL_LIMIT_SEND": "1000000/s",
    "ZAPCORE_APP_EMAIL_LIMIT_CALLS": "1000000/s",
    **{f"ZAPCORE_APP_{app}_LIMIT_CALLS": "1000000/s" for app in ("POSTGRES", "S3", "SFTP")},
    "ZAPCORE_MAX_FORM_SUBMISSIONS": "1000000",
}


def measure(engine, n):
    figures = {}
    with open_lab(engine) as lab:
        lab.fire(
            lab.zap(lab.sink("{{trigger | length}}")), "x" * 1_000_000
        )  # starts the heavy lane
        for name, (run, unit, small) in CASES.items():
            if any(part in name for part in engine.options.only or [""]):
                figures[name] = compare(lab, run, unit, n or small)
                print(name, figures[name], file=sys.stderr)
    return figures


def compare(lab, run, unit, small):
    def microseconds_each(count):
        run(lab, count)
        return lab.cpu.total() / count * 1e6, lab.seconds / count * 1e6

    run(lab, small)  # it may load a library
    (few, _), (many, elapsed) = map(microseconds_each, (small, 10 * small))
    return (
        f"CPU µs per {unit}: {few:,.0f} of {small:,}, {many:,.0f} of {10 * small:,}, "
        f"ratio {many / few:.2f}; {elapsed:,.0f} µs elapsed"
    )
