"""A repository's recent comments on Gitea, which has no 304: a list that was read is only brought up to date."""

import threading
from datetime import datetime, timedelta

from miyabi_contract import iso
from miyabi_github.hosted.rest import Rest
from miyabi_github.http.replies import server_time
from miyabi_github.models import Comment

_SLACK = timedelta(seconds=4)


class RecentComments:
    def __init__(self, rest: Rest) -> None:
        self._rest, self._lock = rest, threading.Lock()
        self._known: dict[int, tuple[int, Comment]] = {}
        self._read_at: datetime | None = None

    def __call__(self, since: datetime) -> list[tuple[int, Comment]]:
        rest, since = self._rest, since.replace(microsecond=0)
        with self._lock:
            counted = rest.check(
                rest.http.get(f"{rest.path}/issues/comments", {"since": iso(since), "limit": 1})
            )
            total = counted.headers.get("x-total-count")
            known = {key: pair for key, pair in self._known.items() if pair[1].updated_at >= since}
            if known and self._read_at:
                known |= self._read(max(since, self._read_at - _SLACK))
            # Only the count shows that one has been deleted.
            self._known = known if str(len(known)) == total else self._read(since)
            self._read_at = server_time(counted, rest.http.clock.now())
            return [self._known[key] for key in sorted(self._known)]

    def _read(self, since: datetime) -> dict[int, tuple[int, Comment]]:
        return {pair[1].id: pair for pair in self._rest.recent_comments(since, since)}
