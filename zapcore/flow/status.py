from enum import StrEnum


class RunStatus(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    WAITING = "waiting"
    HELD = "held"
    COMPLETED = "completed"
    FILTERED = "filtered"
    FAILED = "failed"
    CANCELLED = "cancelled"


UNFINISHED = (RunStatus.QUEUED, RunStatus.RUNNING, RunStatus.WAITING, RunStatus.HELD)
FINISHED = (RunStatus.COMPLETED, RunStatus.FILTERED, RunStatus.FAILED, RunStatus.CANCELLED)
