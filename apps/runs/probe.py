"""Whether a hook could be committed now, found by committing one's like.

Nothing less will do: a server whose disk is full, or whose standby is missing, still answers reads.
"""

import os
from time import monotonic

import gevent
import psycopg

from apps.runs import sql
from zapcore.errors import Unavailable
from zapcore.ids import new_id
from zapcore.runtime import outages
from zapcore.runtime.db import statement_transaction

FRESH_SECONDS = 1.0  # anyone may ask, so asking must not mean writing
PATIENCE_SECONDS = 5.0
_EVENT_BYTES = 16 * 1024  # more than a page, so that the slack in a full table does not hold it


class Probe:
    def __init__(self) -> None:
        self._flight: gevent.Greenlet[[], str | None] | None = None
        self._fresh_until = 0.0

    def problem(self) -> str | None:
        """A write that hangs is left waiting, since the server would keep each abandoned one."""
        if self._flight is None or (self._flight.ready() and monotonic() >= self._fresh_until):
            self._flight = gevent.spawn(self._try_a_write)
        flight = self._flight
        flight.join(PATIENCE_SECONDS)
        if flight.ready():
            return flight.get()
        problem = (
            f"PostgreSQL has not committed a write in {PATIENCE_SECONDS:.0f} s. "
            "Look for a lock on runs_run, a missing synchronous standby or a stalled disk."
        )
        outages.log_sparingly("stalled", problem)
        return problem

    def _try_a_write(self) -> str | None:
        id_ = new_id()
        try:
            with statement_transaction():
                sql.health["store_probe"].run(id=id_, event=os.urandom(_EVENT_BYTES))
                sql.health["remove_probe"].run(id=id_)
        except (Unavailable, psycopg.Error) as error:
            fault = error.__cause__ if isinstance(error, Unavailable) else error
            problem = outages.describe(fault or error)
            outages.log_sparingly(type(fault), problem)
            return problem
        finally:
            self._fresh_until = monotonic() + FRESH_SECONDS
        return None


database_problem = Probe().problem
