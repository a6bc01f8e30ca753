"""Polling triggers. `walk` decides what is new, `poller` commits it, `release` says when."""

from apps.triggers.polling.services import (
    UnreadableList,
    describe_polls,
    doubt_sources,
    fetch_samples,
    poll_now,
    poll_soon,
    prepare_polling,
    stop_polling,
)

__all__ = [
    "UnreadableList",
    "describe_polls",
    "doubt_sources",
    "fetch_samples",
    "poll_now",
    "poll_soon",
    "prepare_polling",
    "stop_polling",
]
