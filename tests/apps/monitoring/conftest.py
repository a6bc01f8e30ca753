import pytest

from zapcore.runtime import metrics


@pytest.fixture(autouse=True)
def no_counts_of_other_tests():
    for instrument in (*metrics.COUNTERS, *metrics.HISTOGRAMS):
        instrument.take()
    metrics.by_account.clear()
