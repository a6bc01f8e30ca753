"""Stops calling an endpoint that keeps failing. Each process judges from its own calls.

Circuits belong to one account. There is one for each route of an origin, and one for the whole
origin that opens only when several routes fail, so a broken path does not block a healthy one.
"""

import random
import re
from collections.abc import Hashable
from dataclasses import dataclass, field

from zapcore.net.addresses import Address
from zapcore.outcomes import Retry, Throttled
from zapcore.runtime import metrics

FAILURES = 5
FIRST_COOLDOWN = 1.0
LONGEST_COOLDOWN = 30.0
# A call that has been parked this long counts as a failed try. Otherwise a backlog against a dead
# endpoint would spend its tries one probe at a time, and never end.
PATIENCE = 30.0
_FORGET_SECONDS = 600
_PROBE_SECONDS = 1.0

_IDENTIFIER = re.compile(r"[0-9]+|(?=.*[0-9]).{8,}|.*[%@].*")


def _route(address: Address) -> str:
    """The path, without the parts that name one object."""
    parts = address.path[:200].split("/")
    return "/".join("*" if _IDENTIFIER.fullmatch(part) else part for part in parts)


@dataclass(slots=True)
class _Circuit:
    failures: int = 0
    failed_at: float = 0
    cooldown: float = 0  # 0 while it is closed
    open_until: float = 0
    probed_at: float = 0

    def fail(self, now: float) -> None:
        self.failures += 1
        if self.failures == FAILURES:
            self.cooldown = FIRST_COOLDOWN
            self.open_until = now + self.cooldown

    def probe(self, now: float) -> None:
        """Stay open behind the probe, for longer than last time. Its success closes the circuit."""
        if self.cooldown:
            self.cooldown = min(2 * self.cooldown, LONGEST_COOLDOWN)
            self.open_until = now + self.cooldown
            self.probed_at = now


@dataclass(slots=True)
class _Trouble:
    whole: _Circuit = field(default_factory=_Circuit)
    routes: dict[str, _Circuit] = field(default_factory=dict)
    failing: set[str] = field(default_factory=set)  # routes, since the origin's last success
    parked_since: dict[str, float] = field(default_factory=dict)

    def circuits(self, address: Address) -> list[_Circuit]:
        route = self.routes.get(_route(address))
        return [self.whole, route] if route else [self.whole]


class Breaker:
    """`key` names an account and an origin. A healthy one has no entry."""

    def __init__(self) -> None:
        self.troubled: dict[Hashable, _Trouble] = {}
        self._forget_at = 0.0

    def objection(
        self, key: Hashable, address: Address, *, call_id: str, now: float
    ) -> Throttled | Retry | None:
        """Why the call should not be made now. One without an id is never turned into a Retry."""
        if (trouble := self.troubled.get(key)) is None:
            return None
        circuit = max(trouble.circuits(address), key=lambda circuit: circuit.open_until)
        if circuit.open_until <= now:
            trouble.parked_since.pop(call_id, None)
            return None
        metrics.breaker_stops.pending[()] += 1
        state = f"The last {FAILURES} or more calls to {address.origin.authority} failed"
        since = trouble.parked_since.setdefault(call_id, now) if call_id else now
        if now >= since + PATIENCE:
            del trouble.parked_since[call_id]
            return Retry(f"{state}, and it has not recovered, so this one was not sent.")
        until = circuit.open_until + random.uniform(0, circuit.cooldown / 4)
        if circuit.failed_at < circuit.probed_at > now - _PROBE_SECONDS:
            until = now + _PROBE_SECONDS  # the probe's answer is about to come
        return Throttled(f"{state}. Waiting for it to recover.", min(until, since + PATIENCE))

    def admit(self, key: Hashable, address: Address, now: float) -> None:
        """The call is being made. If a circuit's cooldown has ended, it is the probe."""
        if trouble := self.troubled.get(key):
            for circuit in trouble.circuits(address):
                circuit.probe(now)

    def succeeded(self, key: Hashable, address: Address) -> None:
        if trouble := self.troubled.get(key):
            trouble.whole = _Circuit(failed_at=trouble.whole.failed_at)
            trouble.failing.clear()
            trouble.routes.pop(_route(address), None)
            if not trouble.routes:
                del self.troubled[key]

    def failed(self, key: Hashable, address: Address, now: float) -> bool:
        """True if this opens a circuit, or was the probe of an open one."""
        self._forget(now)
        trouble = self.troubled.setdefault(key, _Trouble())
        route = _route(address)
        circuit = trouble.routes.setdefault(route, _Circuit())
        before = max(circuit.open_until, trouble.whole.open_until)
        was_probe = any(each.probed_at > each.failed_at for each in (circuit, trouble.whole))
        circuit.fail(now)
        circuit.failed_at = trouble.whole.failed_at = now
        if route not in trouble.failing:
            trouble.failing.add(route)
            trouble.whole.fail(now)
        return was_probe or max(circuit.open_until, trouble.whole.open_until) > before

    def _forget(self, now: float) -> None:
        if now < self._forget_at:
            return
        self._forget_at = now + _FORGET_SECONDS
        old = now - _FORGET_SECONDS
        for key, trouble in list(self.troubled.items()):
            trouble.routes = {name: c for name, c in trouble.routes.items() if c.failed_at > old}
            trouble.failing &= trouble.routes.keys()
            trouble.parked_since = {id_: at for id_, at in trouble.parked_since.items() if at > old}
            if not trouble.routes:
                del self.troubled[key]
