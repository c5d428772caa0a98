"""Long lists, cut to fit a model's context. The rest stays readable as resources.

Running the command again with an offset would not do: the list may have moved, or the command may have written.
"""

import itertools
from collections import deque
from collections.abc import Iterator
from typing import Any

from miyabi_contract import to_json
from miyabi_mcp.program import Json

PAGE_CHARACTERS = 24_000
KEPT_LISTS = 16


class Pages:
    def __init__(self, scheme: str) -> None:
        self._scheme = scheme
        self._numbers = itertools.count(1)
        self._kept: deque[dict[str, Json]] = deque(maxlen=KEPT_LISTS)

    def bound(self, document: Json) -> Json:
        """`document` with each list cut to a page, and every cut described under `_truncated`."""
        cuts: list[Json] = []
        bounded: Json = self._cut(document, "", cuts)
        return bounded | {"_truncated": cuts} if cuts else document

    def read(self, uri: str) -> str | None:
        return next((to_json(pages[uri]) for pages in list(self._kept) if uri in pages), None)

    def _cut(self, value: Any, path: str, cuts: list[Json]) -> Any:
        if isinstance(value, dict):
            return {key: self._cut(item, f"{path}/{key}", cuts) for key, item in value.items()}
        if not isinstance(value, list):
            return value
        first, *rest = _paginate(value)
        if rest:
            uri = self._keep(rest)
            message = (
                f"Showing {len(first)} of {len(value)}. Read the resource {uri} for more, or narrow the call."
            )
            cuts.append(
                {"path": path, "shown": len(first), "total": len(value), "next": uri, "message": message}
            )
        # Only an item that fills a page alone can hold a list that is too long.
        return [self._cut(first[0], f"{path}/0", cuts)] if len(first) == 1 else first

    def _keep(self, pages: list[list[Any]]) -> str:
        base = f"{self._scheme}://results/{next(self._numbers)}"
        uris = [f"{base}/{number}" for number in range(2, len(pages) + 2)]
        self._kept.append(
            {
                uri: {"items": items, "next": following}
                for uri, items, following in zip(uris, pages, [*uris[1:], None], strict=True)
            }
        )
        return uris[0]


def _paginate(items: list[Any]) -> Iterator[list[Any]]:
    page: list[Any] = []
    used = 0
    for item in items:
        size = len(to_json(item)) + 1
        if page and used + size > PAGE_CHARACTERS:
            yield page
            page, used = [], 0
        page.append(item)
        used += size
    yield page
