"""Keep writes within GitHub's limits on creating content: 80 a minute and 500 an hour."""

from collections import deque

BURST = 30
_GAP_SECONDS = 60 / (80 - BURST)
_PER_HOUR = 500


class Pacer:
    """A burst goes out at once, and what follows is spaced. Times are seconds on the caller's clock."""

    def __init__(self) -> None:
        self._drained_at = float("-inf")
        self._created: deque[float] = deque(maxlen=_PER_HOUR)

    def turn(self, now: float, creates: bool) -> float:
        """The earliest time for the next write."""
        hour_full = creates and len(self._created) == _PER_HOUR
        return max(
            now, self._drained_at - (BURST - 1) * _GAP_SECONDS, self._created[0] + 3600 if hour_full else now
        )

    def take(self, turn: float, creates: bool) -> None:
        self._drained_at = max(self._drained_at, turn) + _GAP_SECONDS
        if creates:
            self._created.append(turn)
