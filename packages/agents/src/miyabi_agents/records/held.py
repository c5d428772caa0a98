"""Hold a document's lease: take it, keep it fresh, and write only while it is ours."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import timedelta
from typing import Generic, TypeVar

from miyabi_agents.records import kept
from miyabi_agents.records.document import Leased
from miyabi_agents.records.lease import LEASE_SECONDS, Lease, new_lease
from miyabi_agents.records.store import Store, Stored
from miyabi_contract import Code, MiyabiError, iso
from miyabi_process import Cancel, CancelledError, GitError
from miyabi_workspace import RefUpdate

TAKE, RENEW, RELEASE = "Take the lease", "Renew the lease", "Release the lease"


L = TypeVar("L", bound=Leased)


class Held(Generic[L]):
    """A document under our lease. Each change is a whole next version, made from `doc` by its transitions.

    A thread renews the lease meanwhile, so the lease in a version that is handed in is ignored.
    `cancel` is set when the lease is lost, so that an engine stops spending on another holder's work.
    `resumed` means that the last holder did not end in good order.
    Threads that change the document hold `lock` from reading `doc` until they have handed in the next version.
    """

    def __init__(self, store: Store, name: str, stored: Stored[L], cancel: Cancel) -> None:
        self._store, self._name, self._stored = store, name, stored
        self.lock = threading.RLock()
        self._noted: list[str] = []
        self._keep: tuple[str, ...] = ()
        self.doc = stored.doc
        self.cancel = cancel
        self.lost = False
        self.resumed = False

    def note(self, doc: L, message: str | None = None) -> None:
        """A change that a crash may lose, since it can be made again for free. The next save takes it along."""
        with self.lock:
            self._noted += [message] if message else []
            self.doc = doc.leased(self.doc.lease)

    def keep(self, doc: L, message: str | None = None) -> None:
        """A change that was paid for. It is on this machine's disk at once, and the next save takes it along."""
        with self.lock:
            self.note(doc, message)
            assert self._stored.doc.lease is not None
            version = kept.Kept(
                doc=self.doc.model_dump(mode="json"), commits=self._keep, notes=tuple(self._noted)
            )
            kept.keep(self._store, self._stored.doc.lease.holder, version)

    def save(self, doc: L, message: str, *, commits: Sequence[str] = ()) -> None:
        """`commits` are named by `doc`. If this push fails, all go with the next, which may be a later run's."""
        with self.lock:
            self._keep = tuple(dict.fromkeys((*self._keep, *commits)))
            self.keep(doc, message)
            if not self.save_together(doc, None, ()):
                raise self._lose()

    def drop_old_commits(self) -> None:
        """Make the history let go of the commits that earlier versions named."""
        with self.lock:
            rewritten = self._store.without_commits(self._name, self._stored)
            if rewritten is None:
                raise self._lose()
            self._stored = rewritten

    def save_together(self, doc: L, message: str | None, updates: Sequence[RefUpdate]) -> bool:
        """Save and move other refs in one atomic push. False, with nothing changed, if one of those had moved."""
        with self.lock:
            lease = self.doc.lease and self.doc.lease.renewed(self._store.clock.now())
            return self._write(doc.leased(lease), message, updates)

    def _write(self, doc: L, message: str | None, updates: Sequence[RefUpdate] = ()) -> bool:
        if self.lost:
            raise self._lose()
        text = "\n".join([*self._noted, *([message] if message else [])])
        written = self._store.write(
            self._name, doc, self._stored.sha, text, keep=self._keep, together=updates
        )
        if written:
            if self._stored.doc.lease:
                kept.forget(self._store, self._stored.doc.lease.holder)
            self.doc, self._stored, self._noted, self._keep = doc, written, [], ()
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
        with self.lock:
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
    held, done = _take(store, name, doc, current.sha if current else None, cancel), threading.Event()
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
        _release(held)


def _take(store: Store, name: str, doc: L, previous: str | None, cancel: Cancel) -> Held[L]:
    """If the last holder ran here and could not push, its work is taken up."""
    last, lease = doc.lease, new_lease(store.clock.now())
    unpushed = kept.kept_by(store, last.holder) if last else None
    commits, notes = (unpushed.commits, unpushed.notes) if unpushed else ((), ())
    doc = type(doc).migrated(unpushed.doc) if unpushed else doc
    try:
        taken = store.write(name, doc.leased(lease), previous, "\n".join([*notes, TAKE]), keep=commits)
    except BaseException:
        lease.give_up()  # The push may have taken effect.
        raise
    if taken is None:
        raise _busy(store.ref(name), {})
    if last:
        kept.forget(store, last.holder)
    held = Held(store, name, taken, cancel.child())
    held.resumed = last is not None
    return held


def _release(held: Held[L]) -> None:
    """A lease that cannot be released expires, and the work's own outcome matters more."""
    lease = held.doc.lease
    assert lease is not None
    try:
        held._write(held.doc.leased(None), RELEASE)
    except (MiyabiError, GitError, OSError):
        if held.lost:
            kept.forget(held._store, lease.holder)
        else:
            held.keep(held.doc)
        lease.give_up()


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
