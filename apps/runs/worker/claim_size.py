"""How many runs the fast lane claims in a round.

Runs that are claimed but cannot start promptly would form a second queue, and an unfair one. A
newcomer waits for a few rounds, so a claim shrinks when a round takes too much CPU.
"""

from zapcore.fairqueue import ClaimedRuns

ROUND_SECONDS = 0.02
# With more runs in flight their replies come in waves, so rounds are halved to leave room for one.
CROWD = 500
# Long rounds share more round trips. One account's backlog must not gain that at others' cost.
SHARED_ROUND_SECONDS = 0.006
# When a line of accounts waits with a run each, a newcomer joins its end, so only speed helps it.
BACKLOG_ROUND_SECONDS = 0.1
_OTHERS_REMEMBERED_SECONDS = 2
SMALLEST, FIRST, LARGEST = 2, 8, 128


class ClaimSize:
    def __init__(self) -> None:
        self.runs = FIRST
        self._last_accounts: list[int] = []
        self._shared_until = 0.0

    def adjust(self, claim: ClaimedRuns, *, cpu: float, in_flight: int, now: float) -> None:
        accounts, claimed = claim.account_ids, len(claim.run_ids)
        if self._last_accounts and (len(accounts) > 1 or accounts != self._last_accounts):
            self._shared_until = now + _OTHERS_REMEMBERED_SECONDS
        self._last_accounts = accounts
        if now < self._shared_until and len(accounts) <= 2:
            allowed = SHARED_ROUND_SECONDS
        elif claim.more and claim.emptied > max(2, claimed * 3 / 4) and in_flight <= CROWD:
            allowed = BACKLOG_ROUND_SECONDS
        else:
            allowed = ROUND_SECONDS / (2 if in_flight > CROWD else 1)
        if cpu > allowed:
            self.runs = max(SMALLEST, self.runs * 3 // 4)
        elif claimed == self.runs:
            self.runs = min(LARGEST, self.runs + 1 + self.runs // 8)
        else:  # a size that is not in use says nothing of the next burst
            self.runs = min(self.runs, max(FIRST, 2 * claimed))
