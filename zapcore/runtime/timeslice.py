"""Greenlets are not preempted, so a long computation has to make way for other accounts' runs."""

import re
from collections.abc import Iterable, Iterator
from time import perf_counter
from typing import AnyStr

import gevent

SECONDS = 0.005
_SHORT = 2000


def give_way() -> None:
    gevent.sleep(0.0001)  # a sleep of 0 would not let sockets be polled


class Timeslice:
    __slots__ = ("_began", "spent")

    def __init__(self) -> None:
        self.spent = 0.0  # seconds, in the slices that have ended
        self._began = perf_counter()

    def restart(self) -> None:
        self._began = perf_counter()

    def make_way(self) -> None:
        if (elapsed := perf_counter() - self._began) > SECONDS:
            self.spent += elapsed
            give_way()
            self._began = perf_counter()


def politely[T](items: Iterable[T]) -> Iterator[T]:
    """The items, making way while a long loop works through them."""
    timeslice = Timeslice()
    for item in items:
        yield item
        timeslice.make_way()


def in_pieces[AnyStr: (bytes, str)](text: AnyStr, piece: re.Pattern[AnyStr]) -> Iterable[AnyStr]:
    """For work that is slow on long text. The pattern's matches must cover all of any text."""
    if len(text) <= _SHORT:
        return (text,)
    return (match[0] for match in politely(piece.finditer(text)))
