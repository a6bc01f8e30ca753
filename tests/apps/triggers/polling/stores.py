"""Two homes for one Zap's polling, behind the same few calls: memory, and PostgreSQL."""

import json
import uuid
from unittest import mock

from apps.triggers.polling import poller, services, store
from apps.triggers.polling.reading import prime
from apps.triggers.polling.reporting import conclude, record
from apps.triggers.polling.seen import SeenSet
from apps.triggers.polling.states import State, read_state
from apps.triggers.polling.store import Overtaken
from tests.apps.triggers.polling.sources import fired
from tests.factories import ZapFactory
from zapcore.flow.plan import Trigger


class Crash(BaseException):
    pass


class InMemory:
    def __init__(self, rows):
        self.rows = rows
        self.packed = prime(rows.feed()).seen.pack()
        blank = State._make([None] * len(State._fields))
        self.state = blank._replace(zap_id=uuid.uuid4(), revision=0, walking=False)
        self.staged = []
        self.runs = []
        self.held = False
        self.crashes = False

    def poll(self, crashes=False):
        state, self.crashes = self.state, crashes
        with mock.patch.object(poller, "store", self):
            polled = poller.poll(state, self.rows.feed(state))
        if polled.checkpoint and self.state.revision == state.revision and not crashes:
            self.state = self.state._replace(**polled.checkpoint._asdict())
        return polled

    def fired(self):
        return self.runs

    def read_walk(self, state):
        return SeenSet.unpack(self.packed), [page for page, _ in self.staged]

    def stage_pages(self, state, read):
        self._swap(state, store.Checkpoint(None), walking=True)
        self.staged += read.pages

    def abandon_walk(self, state, cursor):
        self._swap(state, store.Checkpoint(cursor))

    def commit_walk(self, state, read, sifted, checkpoint, can_wait):
        if self.crashes:
            raise Crash
        pages = self.staged[sifted.pages_put_off :] + read.pages
        found = {key: item for _, items in pages for key, item in items.items()}
        new = [found[key] for key in sifted.new if key in found]
        self._swap(state, checkpoint)
        self.packed, self.held = sifted.seen.pack(), sifted.doubt
        self.runs += [json.loads(item.event)["id"] for item in new]
        return len(new)

    def _swap(self, state, checkpoint, walking=False):
        if state.revision != self.state.revision:
            raise Overtaken
        self.state = state._replace(
            revision=state.revision + 1, walking=walking, **checkpoint._asdict()
        )
        self.staged = self.staged if walking else []


class InPostgres:
    def __init__(self, rows):
        self.rows = rows
        self.zap = ZapFactory()
        trigger = Trigger(
            app="http", event="poll", connection_id=None, input={}, interval=None, reconcile=None
        )
        with mock.patch.object(services, "open_feed", return_value=rows.feed()):
            services.prepare_polling(self.zap, trigger)()

    def poll(self, crashes=False):
        """A crash comes after the runs are written and before they commit, or before the report."""
        admit = store.admit_in_transaction

        def admit_and_crash(offers):
            admit(offers)
            raise Crash

        state = read_state(self.zap.pk)
        with mock.patch.object(
            store, "admit_in_transaction", admit_and_crash if crashes else admit
        ):
            polled = poller.poll(state, self.rows.feed(state))
        if not crashes:
            record([conclude(state._replace(failures=0), polled, now=0.0)])
        return polled

    def fired(self):
        return fired(self.zap)
