from datetime import UTC, datetime, timedelta

from miyabi_process import Clock


class FakeClock(Clock):
    """Stands still, except that sleeping moves it on at once."""

    def __init__(self, start=datetime(2030, 1, 1, 12, tzinfo=UTC)):
        self.moment = start
        self.slept = []

    def now(self):
        return self.moment

    def advance(self, seconds):
        self.moment += timedelta(seconds=seconds)

    def sleep(self, seconds, cancel):
        cancel.check()
        self.slept.append(seconds)
        self.advance(max(seconds, 0))
