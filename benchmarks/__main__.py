"""Measure zapcore, and then each peer, in one sitting. Only one engine runs at a time."""

import argparse
import json
import os
import pkgutil
import shlex
import sys
from collections import defaultdict
from functools import partial
from importlib import import_module
from pathlib import Path

from benchmarks import workloads
from benchmarks.peers import n8n
from benchmarks.peers.dbos import Dbos, install_dbos
from benchmarks.product import Zapcore
from benchmarks.report import format_table, medians
from benchmarks.scratch import leave_network, scratch_folder
from tests.support.waiting import free_port
from zapcore.launcher.conda import cache_folder

PEERS = {peer.name: peer for peer in (Dbos, n8n.N8n, n8n.N8nQueue)}
WORKLOADS = {
    module.name: import_module(f"{workloads.__name__}.{module.name}")
    for module in pkgutil.iter_modules(workloads.__path__)
}


def main():
    options = parse_arguments()
    for name in ("DATABASE_URL", "REDIS_URL", "ZAPCORE_URL"):  # never load a real stack
        os.environ.pop(name, None)
    if "dbos" in options.peer:
        install_dbos(options.dbos_venv)
    options.mock_port = free_port()
    if options.with_n8n:
        leave_network()  # so that n8n can call nothing outside
        options.mock_port = n8n.MOCK_PORT

    results = defaultdict(lambda: defaultdict(list))
    chosen = {name: WORKLOADS[name] for name in options.workloads}
    own_stack = {name: module for name, module in chosen.items() if hasattr(module, "ENV")}
    shared = {name: module for name, module in chosen.items() if name not in own_stack}
    comparable = {name: module for name, module in chosen.items() if hasattr(module, "PEERS")}
    sittings = [(None, shared)] if shared else []
    sittings += [(module.ENV, {name: module}) for name, module in own_stack.items()]
    for _ in range(options.turns):
        for env, modules in sittings:
            for checkout in (None, *options.checkout):
                sit(partial(Zapcore, env=env, checkout=checkout), modules, options, results)
        for peer in options.peer:
            sit(PEERS[peer], comparable, options, results)
    for name, turns in results.items():
        by_engine = {engine: medians(reports) for engine, reports in turns.items()}
        title = WORKLOADS[name].__doc__ if name in WORKLOADS else "Without PostgreSQL and Redis."
        print(f"\n{name}: {title.splitlines()[0]}\n\n{format_table(by_engine)}")


def sit(make_engine, modules, options, results):
    with scratch_folder() as folder:
        engine = make_engine(folder, options)
        try:
            engine.start()
            if engine.name not in results["idle memory"]:
                engine.settle()
                results["idle memory"][engine.name].append(engine.memory())
            for name, module in modules.items():
                results[name][engine.name].append(figures := module.measure(engine, options.n))
                print(engine.name, name, json.dumps(figures), file=sys.stderr)
        finally:
            engine.stop()


def parse_arguments():
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks",
        description=__doc__,
        epilog="\n".join(
            f"{n}: {module.__doc__.splitlines()[0]}" for n, module in WORKLOADS.items()
        ),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )

    def path(text):
        return Path(text).absolute()

    add = parser.add_argument
    add("workloads", nargs="+", type=str.lower, choices=WORKLOADS, metavar="WORKLOAD")
    add("-n", type=int, help="events in each workload, instead of its usual number")
    add("--only", action="append", help="where a workload has cases, those with this in their name")
    add("--checkout", type=path, action="append", default=[], help="another one, with its .venv")
    add("--turns", type=int, default=1, help="measure each engine so often, and give medians")
    add("--up", type=shlex.split, default=[], help="options for `up`, as in --up=--workers=2")
    add("--peer", action="append", default=[], choices=PEERS)
    add("--dbos-venv", type=path, default=cache_folder() / "dbos", help="made if need be")
    add("--n8n-folder", type=path, help="where `peers/n8n.sh FOLDER install` put n8n")
    add("--node-bin", type=path, nargs=1, default=[], help="the folder of Node.js 24's `node`")
    options = parser.parse_args()
    options.with_n8n = any(peer.startswith("n8n") for peer in options.peer)
    if options.with_n8n and not options.n8n_folder:
        parser.error("n8n needs --n8n-folder")
    return options


if __name__ == "__main__":
    main()
