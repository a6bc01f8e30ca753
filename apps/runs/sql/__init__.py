"""The statements whose locking or speed is the point.

Those that lock several runs do so in order of id, or skip locked rows, so none can deadlock. Those
that queue runs return (account_id, arrival, id, zap_id, slot) for `dispatch`.
"""

from pathlib import Path

from zapcore.runtime.db import Statements

_here = Path(__file__).parent

admission = Statements(_here / "admission.sql")
excerpts = Statements(_here / "excerpts.sql")
execution = Statements(_here / "execution.sql")
handover = Statements(_here / "handover.sql")
scheduling = Statements(_here / "scheduling.sql")
control = Statements(_here / "control.sql")
health = Statements(_here / "health.sql")
activity = Statements(_here / "activity.sql")
