"""Each call, page and command, on a small input and on one ten times as large."""

import sys

from benchmarks.interfaces import account, apps, as_code, builder, installation, runs, zaps
from benchmarks.interfaces.bench import Bench
from benchmarks.stand_in import URL, StandIn
from tests.apps.runs.retention.seaweed import running_seaweed, settings_for

ENV = {"ZAPCORE_PIECE_INDEX": f"{URL}/pieces", "ZAPCORE_OPENAPI_INDEX": f"{URL}/apis"}
SMALLEST = 500  # `-n` caps the sizes, down to this
CASES = {  # with the larger size of each
    installation.first_visits: None,
    installation.fixed_costs: None,
    installation.starts_and_stops: None,
    runs.runs_in_cold_storage: 1000,
    installation.runs_in_a_backup: 100_000,
    installation.secrets: 1000,
    zaps.steps_in_a_zap: 200,
    zaps.zaps_in_a_file: 1000,
    builder.steps_in_the_editor: 190,
    as_code.files_in_a_folder: 500,
    as_code.cases_in_a_test: 1000,
    as_code.zaps_from_zapier: 500,
    account.zaps_for_an_assistant: 500,
    account.stored_values: 2000,
    runs.unfinished_runs: 10_000,
    runs.runs_that_wait_for_an_event: 5000,
    runs.runs_held_for_review: 2000,
    runs.failed_runs: 10_000,
    runs.items_in_a_loop: 10_000,
    runs.kilobytes_of_data: 5000,
    apps.operations_in_an_app: 500,
    apps.entries_in_the_indexes: 5000,
}


def measure(engine, n):
    (folder := engine.folder / "bucket").mkdir()
    with running_seaweed(folder) as bucket, StandIn(engine).serving() as outside:
        bench = Bench(engine.stack, engine.folder, outside)
        engine.stack.stop()  # for the bucket, and so that first visits are the first
        engine.stack.env |= settings_for(bucket)
        engine.stack.start(*engine.options.up)
        figures = {}
        for case, large in CASES.items():
            if any(part in case.__name__.replace("_", " ") for part in engine.options.only or [""]):
                found = run_case(bench, case, large and min(large, max(n or large, SMALLEST)))
                print(
                    *(f"{name} {text}" for name, text in found.items()), sep="\n", file=sys.stderr
                )
                figures |= found
        return figures


def run_case(bench, case, large):
    bench.timings.clear()
    for bench.size in (large // 10, large) if large else (None,):
        case(bench, bench.size)
    title = case.__name__.replace("_", " ").upper()
    heading = {title: f"{large // 10:,} and {large:,}" if large else ""}
    return heading | {name: describe(*each.values()) for name, each in bench.timings.items()}


def describe(*timings):
    def each(figure):
        return " and ".join(f"{getattr(timing, figure):,.0f}" for timing in timings)

    small, large = timings[0], timings[-1]
    parts = {
        f"{each('wall')} ms": True,
        f"{large.wall / small.wall:.1f} times": small is not large,
        f"CPU {each('cpu')}": large.cpu,
        f"a hook waited {large.stall:,.0f}": large.stall,
    }
    return "; ".join(text for text, is_known in parts.items() if is_known)
