"""Who holds a document, and until when."""

import secrets
from datetime import datetime, timedelta

from miyabi_contract import Model, Timestamp
from miyabi_process import is_dead, process_id

LEASE_SECONDS = 300
# The leases that this process is done with but could not release. Like those of a dead process, they are free.
_GIVEN_UP: set[str] = set()


class Lease(Model):
    holder: str
    process: str
    expires_at: Timestamp

    def holds(self, now: datetime) -> bool:
        return now < self.expires_at and self.holder not in _GIVEN_UP and not is_dead(self.process)

    def give_up(self) -> None:
        _GIVEN_UP.add(self.holder)

    def renewed(self, now: datetime) -> "Lease":
        return self.but(expires_at=now + timedelta(seconds=LEASE_SECONDS))


def new_lease(now: datetime, seconds: float = LEASE_SECONDS) -> Lease:
    return Lease(
        holder=secrets.token_hex(6), process=process_id(), expires_at=now + timedelta(seconds=seconds)
    )
