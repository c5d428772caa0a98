"""Hold a document's lease: take it, keep it fresh, and write only while it is ours."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import timedelta
from typing import Any, Generic, TypeVar

from miyabi_agents.records.lease import LEASE_SECONDS, Lease, new_lease
from miyabi_agents.records.store import Document, Store, Stored
from miyabi_contract import Code, MiyabiError, iso
from miyabi_process import Cancel, CancelledError
from miyabi_workspace import RefUpdate

TAKE, RENEW, RELEASE = "Take the lease", "Renew the lease", "Release the lease"


class Leased(Document):
    lease: Lease | None = None


L = TypeVar("L", bound=Leased)


class Held(Generic[L]):
    """`cancel` is set when the lease is lost, so that an engine stops spending on another holder's work."""

    def __init__(self, store: Store, name: str, stored: Stored[L], cancel: Cancel) -> None:
        self._store, self._name, self._stored = store, name, stored
        self._lock = threading.RLock()
        self._noted: list[str] = []
        self._keep: str | None = None
        self.doc = stored.doc
        self.cancel = cancel
        self.lost = False

    def note(self, message: str | None = None, /, **changes: Any) -> None:
        """A change that a crash may lose, since it can be made again for free. The next save takes it along."""
        with self._lock:
            self._noted += [message] if message else []
            self.doc = self.doc.but(**changes)

    def replace(self, doc: L) -> None:
        """Like `note`, for a whole new version. The lease stays ours."""
        with self._lock:
            self.doc = doc.but(lease=self.doc.lease)

    def save(self, message: str, *, keep: str | None = None, **changes: Any) -> None:
        """`keep` is a commit that the changes name. If this push fails, both go with the next one."""
        with self._lock:
            self._keep = keep or self._keep
            self.note(**changes)
            if not self.save_together(message, ()):
                raise self._lose()

    def save_together(self, message: str, updates: Sequence[RefUpdate], **changes: Any) -> bool:
        """Save and move other refs in one atomic push. False, with nothing changed, if one of those had moved."""
        with self._lock:
            if self.lost:
                raise self._lose()
            lease = self.doc.lease and self.doc.lease.renewed(self._store.clock.now())
            doc, text = self.doc.but(**{"lease": lease, **changes}), "\n".join([*self._noted, message])
            written = self._store.write(
                self._name, doc, self._stored.sha, text, keep=self._keep, together=updates
            )
            if written:
                self.doc, self._stored, self._noted, self._keep = doc, written, [], None
                return True
            current = self._store.read(self._name, type(doc))
            if current is None or not _same_holder(current.doc.lease, self._stored.doc.lease):
                raise self._lose()
            if current.sha == self._stored.sha:
                return False
            # An earlier save of ours took effect although it seemed to fail.
            self._stored = current
            return self.save_together(message, updates, **changes)

    def check(self) -> None:
        """Call before writing to the forge. No one takes over a lease that has time left, so only then is it safe."""
        self.cancel.check()
        self._renew()

    def _renew(self) -> None:
        with self._lock:
            lease = self._stored.doc.lease
            if lease and not lease.holds(self._store.clock.now() + timedelta(seconds=LEASE_SECONDS * 2 / 3)):
                self.save(RENEW)

    def _keep_fresh(self, done: threading.Event) -> None:
        while not done.wait(LEASE_SECONDS / 10):
            # An outage is no reason to stop working: the next save finds out who holds the lease.
            with suppress(MiyabiError):
                self._renew()

    def _lose(self) -> MiyabiError:
        self.lost = True
        message = f"Another worker took over {self._store.ref(self._name)}"
        self.cancel.cancel(message)
        return MiyabiError(Code.CONFLICT, message)


@contextmanager
def hold(store: Store, name: str, blank: L, cancel: Cancel) -> Iterator[Held[L]]:
    """The document `name`, begun as `blank` if there is none, or `CONFLICT` while another worker has it."""
    cancel.check()
    now = store.clock.now()
    current = store.read(name, type(blank))
    doc = current.doc if current else blank
    if doc.lease and doc.lease.holds(now):
        raise _busy(store.ref(name), {"expiresAt": iso(doc.lease.expires_at)})
    taken = store.write(name, doc.but(lease=new_lease(now)), current.sha if current else None, TAKE)
    if taken is None:
        raise _busy(store.ref(name), {})
    held, done = Held(store, name, taken, cancel.child()), threading.Event()
    keeper = threading.Thread(target=held._keep_fresh, args=[done], daemon=True)
    keeper.start()
    try:
        yield held
    except CancelledError:
        if held.lost:
            raise held._lose() from None
        raise
    finally:
        done.set()
        keeper.join()
        # A lease that cannot be released expires, and the work's own outcome matters more.
        with suppress(MiyabiError):
            held.save_together(RELEASE, (), lease=None)


def _same_holder(one: Lease | None, other: Lease | None) -> bool:
    return one is not None and other is not None and one.holder == other.holder


def _busy(ref: str, details: dict[str, str]) -> MiyabiError:
    return MiyabiError(
        Code.CONFLICT,
        f"Another worker holds {ref}",
        suggestion="Let it finish. If it has died, its lease expires within five minutes.",
        param="lease",
        details=details,
    )
