"""Hold a document's lease: take it, keep it fresh, and write only while it is ours."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import timedelta
from typing import Generic, TypeVar

from miyabi_agents.records.document import Leased
from miyabi_agents.records.lease import LEASE_SECONDS, Lease, new_lease
from miyabi_agents.records.store import Store, Stored
from miyabi_contract import Code, MiyabiError, iso
from miyabi_process import Cancel, CancelledError
from miyabi_workspace import RefUpdate

TAKE, RENEW, RELEASE = "Take the lease", "Renew the lease", "Release the lease"


L = TypeVar("L", bound=Leased)


class Held(Generic[L]):
    """A document under our lease. Each change is a whole next version, made from `doc` by its transitions.

    A thread renews the lease meanwhile, so the lease in a version that is handed in is ignored.
    `cancel` is set when the lease is lost, so that an engine stops spending on another holder's work.
    """

    def __init__(self, store: Store, name: str, stored: Stored[L], cancel: Cancel) -> None:
        self._store, self._name, self._stored = store, name, stored
        self._lock = threading.RLock()
        self._noted: list[str] = []
        self._keep: str | None = None
        self.doc = stored.doc
        self.cancel = cancel
        self.lost = False

    def note(self, doc: L, message: str | None = None) -> None:
        """A change that a crash may lose, since it can be made again for free. The next save takes it along."""
        with self._lock:
            self._noted += [message] if message else []
            self.doc = doc.leased(self.doc.lease)

    def save(self, doc: L, message: str, *, keep: str | None = None) -> None:
        """`keep` is a commit that `doc` names. If this push fails, both go with the next one."""
        with self._lock:
            self._keep = keep or self._keep
            self.note(doc)
            if not self.save_together(doc, message, ()):
                raise self._lose()

    def save_together(self, doc: L, message: str, updates: Sequence[RefUpdate]) -> bool:
        """Save and move other refs in one atomic push. False, with nothing changed, if one of those had moved."""
        with self._lock:
            lease = self.doc.lease and self.doc.lease.renewed(self._store.clock.now())
            return self._write(doc.leased(lease), message, updates)

    def _write(self, doc: L, message: str, updates: Sequence[RefUpdate] = ()) -> bool:
        if self.lost:
            raise self._lose()
        text = "\n".join([*self._noted, message])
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
        return self._write(doc, message, updates)

    def check(self) -> None:
        """Call before writing to the forge. No one takes over a lease that has time left, so only then is it safe."""
        self.cancel.check()
        self._renew()

    def _renew(self) -> None:
        with self._lock:
            lease = self._stored.doc.lease
            if lease and not lease.holds(self._store.clock.now() + timedelta(seconds=LEASE_SECONDS * 2 / 3)):
                self.save(self.doc, RENEW)

    def _keep_fresh(self, done: threading.Event, every: float) -> None:
        while not done.wait(every):
            # An outage is no reason to stop working: the next save finds out who holds the lease.
            with suppress(MiyabiError):
                self._renew()

    def _lose(self) -> MiyabiError:
        self.lost = True
        message = f"Another worker took over {self._store.ref(self._name)}"
        self.cancel.cancel(message)
        return MiyabiError(Code.CONFLICT, message)


@contextmanager
def hold(
    store: Store, name: str, blank: L, cancel: Cancel, *, check_every: float = LEASE_SECONDS / 10
) -> Iterator[Held[L]]:
    """The document `name`, begun as `blank` if there is none, or `CONFLICT` while another worker has it."""
    cancel.check()
    now = store.clock.now()
    current = store.read(name, type(blank))
    doc = current.doc if current else blank
    if doc.lease and doc.lease.holds(now):
        raise _busy(store.ref(name), {"expiresAt": iso(doc.lease.expires_at)})
    taken = store.write(name, doc.leased(new_lease(now)), current.sha if current else None, TAKE)
    if taken is None:
        raise _busy(store.ref(name), {})
    held, done = Held(store, name, taken, cancel.child()), threading.Event()
    keeper = threading.Thread(target=held._keep_fresh, args=[done, check_every], daemon=True)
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
            held._write(held.doc.leased(None), RELEASE)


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
