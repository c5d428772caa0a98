"""The version of a document that is about to be pushed, kept on this machine in case the push fails."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from miyabi_agents.records.store import Store
from miyabi_contract import Model


class Kept(Model):
    """`commits` are those that `doc` names and the remote lacks. `notes` are lines for its history."""

    format: int = 1
    doc: dict[str, Any]
    commits: tuple[str, ...]
    notes: tuple[str, ...]


def keep(store: Store, holder: str, kept: Kept) -> None:
    path = _path(store, holder)
    # With a full disk the push may still work.
    with suppress(OSError):
        path.parent.mkdir(exist_ok=True)
        draft = path.with_suffix(".draft")
        draft.write_text(kept.model_dump_json(), encoding="utf-8")
        draft.replace(path)


def kept_by(store: Store, holder: str) -> Kept | None:
    """What the lease's `holder` could not push, if it ran here."""
    try:
        return Kept.model_validate_json(_path(store, holder).read_bytes())
    except (OSError, ValueError):
        return None


def forget(store: Store, holder: str) -> None:
    _path(store, holder).unlink(missing_ok=True)


def _path(store: Store, holder: str) -> Path:
    # The holder's name comes from the remote, so it does not get to choose a path.
    return store.mirror.path / "kept" / f"{holder.encode().hex()[:64]}.json"
