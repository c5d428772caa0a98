"""A lease stays with a worker that is alive, and a worker that has lost it finds out before it writes."""

from functools import partial

import pytest

from miyabi_agents.records.held import hold
from miyabi_agents.records.record import Record
from miyabi_agents.records.store import Store
from miyabi_contract import Code, MiyabiError, Writes
from miyabi_process import Cancel, Git, GitRemote
from miyabi_workspace import open_mirror
from support.clock import FakeClock
from support.forges import eventually


@pytest.fixture
def store(make_repo, tmp_path):
    repo = make_repo({})
    mirror = open_mirror(
        tmp_path / "mirror.git", Git(repo.path, repo.env), GitRemote(str(repo.path)), Writes()
    )
    return Store(mirror, "refs/miyabi", FakeClock())


@pytest.fixture
def take(store):
    return partial(hold, store, "issues/1", Record(issue=1), Cancel())


def test_the_lease_is_renewed_while_the_holder_is_busy(store, take):
    with take(check_every=0.01) as held:
        older = held.doc
        store.clock.advance(200)
        eventually(lambda: held.doc.lease != older.lease)
        held.note(older.analyzing())
        store.clock.advance(99)

        assert (held.doc.state, held.doc.lease.expires_at > older.lease.expires_at) == ("analyzing", True)
        store.clock.advance(2)
        with pytest.raises(MiyabiError, match="Another worker holds"), take():
            pass


def test_a_check_finds_that_the_lease_was_taken_over(store, take):
    with take() as stale:
        store.clock.advance(301)
        with take(), pytest.raises(MiyabiError) as raised:
            stale.check()

    assert (raised.value.code, stale.cancel.cancelled) == (Code.CONFLICT, True)
