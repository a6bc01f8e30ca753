"""Keeps one account's refused calls from getting this server's address banned by an app."""

from contextlib import suppress

from redis import RedisError

from apps.integrations.manifest import App
from zapcore.limiter import Watchlist, parse_rate
from zapcore.outcomes import Interrupted, Throttled
from zapcore.runtime.redis import client

# The app's window may overlap two of ours, and calls that are in flight still get their replies.
_OF_THE_LIMIT = 0.4
_SHARE = 0.1  # of the refusals that are left, for any one account
_ASK_AGAIN_SECONDS = 60

_stopped = Watchlist()


def heed_ban(account_id: int, app: App, now: float) -> None:
    if _name(account_id, app) in _stopped:
        message = f"Waiting, because {app.name} has refused too many of this account's calls."
        raise Interrupted(Throttled(message, now + _ASK_AGAIN_SECONDS))


def count_reply(account_id: int, app: App, status: int, now: float) -> None:
    """An account that has had its share of refusals is stopped for the rest of the window."""
    if app.ban is None or status not in app.ban.status:
        return
    most, seconds = parse_rate(app.ban.rate)
    window = int(now // seconds)
    key = f"refusals:{app.key}:{window}"
    with suppress(RedisError), client().pipeline() as commands:
        commands.hincrby(key, str(account_id))
        commands.hincrby(key, "all")
        commands.expire(key, int(seconds) + 1)
        own, in_all, _ = commands.execute()
        if own >= _SHARE * (_OF_THE_LIMIT * most - in_all):
            _stopped.add(_name(account_id, app), (window + 1) * seconds)


def _name(account_id: int, app: App) -> str:
    return f"{account_id} {app.key} refusals"
