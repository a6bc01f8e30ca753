"""Runs a step's JavaScript, and Activepieces' pieces."""

from typing import Any

from cachetools import LRUCache

from sandbox.conversation import NO_SERVICES, Conversation, Services, check_length
from sandbox.inside import frames
from sandbox.node.piece_code import PieceCode, hand_over
from sandbox.node.processes import Purpose, nodes
from sandbox.pool import pool
from zapcore.formats import jsonio
from zapcore.runtime.limits import MB

_scripts: LRUCache[str, bytes] = LRUCache(16 * MB, len)


def compile_script(source: str, *, account_id: int, authority: object = None) -> bytes:
    """The source as JSON, once Node has found no fault in it. Each process compiles its own."""
    if script := _scripts.get(source):
        return script
    check_length(source)
    script = jsonio.dumps(source)
    _invoke(frames.COMPILE, script, account_id, [], Services(authority=authority))
    if len(script) <= _scripts.maxsize:
        _scripts[source] = script
    return script


def run_script(
    script: bytes,
    data: Any,
    *,
    account_id: int,
    notes: list[str],
    services: Services = NO_SERVICES,
) -> Any:
    order = b"%b\n%b" % (script, jsonio.dumps(data))
    return _invoke(frames.SCRIPT, order, account_id, notes, services)


def run_piece(
    code: PieceCode, order: dict[str, Any], *, account_id: int, notes: list[str], services: Services
) -> Any:
    """A process keeps the code that it was first given, so `services.authority` must name that."""
    return _invoke(frames.PIECE, jsonio.dumps(order), account_id, notes, services, code)


def _invoke(
    kind: int,
    order: bytes,
    account_id: int,
    notes: list[str],
    services: Services,
    piece: PieceCode | None = None,
) -> Any:
    purpose: Purpose = "piece" if piece else "scripts"
    owner = account_id, services.authority
    with pool.slot_for(account_id), nodes.node_for(owner, purpose) as node:
        if piece and not node.has_code:
            node.is_fit = False
            hand_over(piece, node.channel)
            node.is_fit = node.has_code = True
        conversation = Conversation(node, services.serve)
        try:
            return conversation.run(kind, order, notes)
        finally:
            node.is_fit &= conversation.left_process_fit
