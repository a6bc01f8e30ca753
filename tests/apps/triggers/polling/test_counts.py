import time

from apps.triggers.models import PollState
from apps.triggers.polling.batches import start_batch
from tests.apps.triggers.polling.sources import Listing
from zapcore.runtime import metrics
from zapcore.runtime.metrics.instruments import SUM


def test_a_poll_counts_its_lag_and_its_outcome(turn_on, mock_api):
    source = Listing(mock_api, "BA")
    state = PollState.objects.get(zap=turn_on(source.trigger))
    source.items = [{"id": each} for each in "CBA"]
    metrics.polls.take()
    metrics.poll_lag.take()
    for _ in range(2):
        PollState.objects.update(due_at=time.time() - 200)
        start_batch([state.pk]).get()
    assert metrics.polls.pending == {("new_items",): 1, ("quiet",): 1}
    lag = {part: value for (_, part), value in metrics.poll_lag.take()}
    assert lag["300.0"] == 2
    assert lag[SUM] >= 400
