"""The channel's frames: a kind, a length and a body.

The worker's bodies are marshalled for Python, which is quick to read. All others are JSON.
"""

import os

HEADER_BYTES = 5
ORDER_BYTES = 8  # from the worker to a parent: the number of a child to end, then of one to fork

# From the worker
BUNDLE, FUNCTION, LIST_FUNCTIONS, COMPILE, SCRIPT, PIECE, REPLY = b"bflcspr"
PACKED, COMPILED, PRECOMPILE = b"khm"  # a piece's code, then one of the others
# To the worker
READY, REFUSED, PRINTED, REQUEST, OUTPUT, STOPPED, FAULT = b"YNPQOSF"
LAST_OUTPUT = ord("L")  # from a process that is not fit for another invocation


def pack(kind: int, body: bytes) -> bytes:
    return kind.to_bytes() + len(body).to_bytes(4) + body


def write(descriptor: int, kind: int, body: bytes) -> None:
    rest = memoryview(pack(kind, body))
    while rest:
        rest = rest[os.write(descriptor, rest) :]


def read(descriptor: int) -> tuple[int, bytearray]:
    """The worker sends one frame and then waits, so there is never a second to hold over."""
    data = bytearray()
    while len(data) < HEADER_BYTES + int.from_bytes(data[1:HEADER_BYTES]):
        if not (more := os.read(descriptor, 65536)):
            os._exit(0)
        data += more
    kind = data[0]
    del data[:HEADER_BYTES]
    return kind, data
