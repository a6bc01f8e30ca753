"""W1 over 2,000 accounts on `pro`, each with a connection, over TLS, on Zaps that never ran.

A peer runs plain W1.
"""

import json
import os
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks import gitea
from benchmarks.engine import pick
from tests.support.certificates import localhost_certificate

PEERS = True
# It is trusted as a public authority is. The stack reads it at its first call over TLS.
AUTHORITY = Path(tempfile.gettempdir(), f"zapcore-w6-{os.getpid()}.pem")
ENV = gitea.NO_LIMITS | {"SSL_CERT_FILE": str(AUTHORITY)}
WARM_UP = 200  # other accounts, so that the code is loaded
AT_A_TIME = 275  # a command has three minutes
MAKE_ZAPS = """
import json, secrets, sys
from apps.accounts.actors import Actor
from apps.accounts.services import create_account
from apps.connections.services import create_connection
from apps.lifecycle.zaps import create_zap, turn_on
asked = json.load(sys.stdin)
for number in range(*asked["numbers"]):
    actor = Actor.system(create_account(name=f"Account {number}", plan="pro").account_id)
    fields = {"base_url": asked["url"], "token": secrets.token_hex(20)}
    create_connection(actor=actor, app="gitea", name="gitea", fields=fields)
    zap = json.loads(asked["zap"].replace("bench", f"team{number}"))
    print(turn_on(actor=actor, zap_id=create_zap(actor=actor, definition=zap).pk).pk)
"""


def measure(engine, n):
    n = n or 2000
    if not hasattr(engine, "stack"):
        return pick(engine.throughput(n), "runs_per_s")
    certificate, context = localhost_certificate(engine.folder, is_authority=True)
    AUTHORITY.write_text(certificate)
    try:
        with gitea.standing_in(engine, tls=context):
            hooks = start_zaps(engine, WARM_UP + n)
        burst(engine, hooks[:WARM_UP])
        return burst(engine, hooks[WARM_UP:])
    finally:
        AUTHORITY.unlink()


def burst(engine, hooks):
    before = engine.cpu_seconds()
    tls = engine.folder / "server.pem"
    report = engine.load(gitea.LOAD_SCRIPT, hook=hooks, n=len(hooks), tls=tls)
    spent = engine.cpu_seconds() - before
    return pick(report, "runs_per_s") | {f"cpu_s {role}": round(spent[role], 2) for role in spent}


def start_zaps(engine, accounts):
    zap = {"name": "W6", "trigger": {"app": "webhook", "event": "catch"}, "steps": gitea.w1_steps()}
    url = f"https://localhost:{engine.options.mock_port}"

    def make(first):
        numbers = first, min(first + AT_A_TIME, accounts)
        asked = json.dumps({"numbers": numbers, "url": url, "zap": json.dumps(zap)})
        return engine.stack.run("shell", "--no-imports", "-c", MAKE_ZAPS, input=asked).stdout

    with ThreadPoolExecutor(2) as pool:
        ids = " ".join(pool.map(make, range(0, accounts, AT_A_TIME))).split()
    return [f"{engine.stack.url}/hooks/{zap_id}" for zap_id in ids]
