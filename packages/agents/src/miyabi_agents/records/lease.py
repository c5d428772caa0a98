"""Who holds a document, and until when."""

import secrets
from datetime import datetime, timedelta

from miyabi_contract import Model, Timestamp
from miyabi_process import is_dead, process_id

LEASE_SECONDS = 300


class Lease(Model):
    holder: str
    process: str
    expires_at: Timestamp

    def holds(self, now: datetime) -> bool:
        return now < self.expires_at and not is_dead(self.process)

    def renewed(self, now: datetime) -> "Lease":
        return self.but(expires_at=now + timedelta(seconds=LEASE_SECONDS))


def new_lease(now: datetime, seconds: float = LEASE_SECONDS) -> Lease:
    return Lease(
        holder=secrets.token_hex(6), process=process_id(), expires_at=now + timedelta(seconds=seconds)
    )
