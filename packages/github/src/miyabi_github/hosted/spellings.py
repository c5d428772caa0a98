"""A repository's own labels, found by their canonical names."""

import threading
from collections.abc import Callable, Iterable

from miyabi_github.hosted.wire import Json
from miyabi_github.labels import canonical


class Spellings:
    """Read once, and again when a name is not found, since someone may have added it meanwhile."""

    def __init__(self, read: Callable[[], Iterable[Json]]) -> None:
        self._read = read
        self._labels: dict[int, Json] = {}
        self.lock = threading.RLock()
        """Held while labels are created, because Gitea would take the same name twice."""

    def find(self, names: Iterable[str]) -> dict[str, list[Json]]:
        """For each name, every label that spells it, oldest first."""
        with self.lock:
            found = self.known(names)
            if not all(found.values()):
                self.refresh()
            return self.known(found)

    def known(self, names: Iterable[str]) -> dict[str, list[Json]]:
        """As `find`, without asking the server."""
        with self.lock:
            return {name: self._matching(name) for name in names}

    def refresh(self) -> None:
        with self.lock:
            self._labels = {label["id"]: label for label in self._read()}

    def learn(self, labels: Iterable[Json]) -> None:
        """Take note of labels seen in some other reply."""
        with self.lock:
            self._labels.update((label["id"], label) for label in labels)

    def _matching(self, name: str) -> list[Json]:
        key = canonical(name).casefold()
        return [
            label for _, label in sorted(self._labels.items()) if canonical(label["name"]).casefold() == key
        ]
