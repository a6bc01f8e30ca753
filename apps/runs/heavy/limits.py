"""What a heavy process may use."""

from zapcore.lanes import TooHeavy
from zapcore.runtime.limits import Limit

PROCESSES = Limit("ZAPCORE_HEAVY_PROCESSES", 8)
IDLE_SECONDS = Limit("ZAPCORE_HEAVY_IDLE_SECONDS", 600)
NICENESS = Limit("ZAPCORE_HEAVY_NICENESS", 10)
CPU_SECONDS = Limit("ZAPCORE_MAX_STEP_CPU_SECONDS", 120)
MEMORY_MB = Limit("ZAPCORE_MAX_HEAVY_MEMORY_MB", 4096)

TOO_SLOW = f"Working on the data took more than {CPU_SECONDS.describe('seconds of CPU')}."
TOO_LARGE = f"Working on the data needed more memory than {MEMORY_MB.describe('MB')}."


def describe_excess(error: TooHeavy | MemoryError) -> str:
    """For work that was broken off in the heavy lane."""
    return TOO_LARGE if isinstance(error, MemoryError) else TOO_SLOW
