"""The bases of what is stored: each document has its own format, and changes only by named transitions."""

from datetime import datetime
from typing import Any, Never, Self

from miyabi_agents.records.lease import Lease
from miyabi_contract import Model


class Sealed(Model):
    """A value whose own methods list every way in which it may change."""

    def but(self, **changes: Never) -> Self:
        """No argument passes the type check. Call a transition, or add one."""
        return super().but(**changes)

    def _with(self, **changes: Any) -> Self:
        assert changes.keys() <= type(self).model_fields.keys()
        return super().but(**changes)


class Document(Sealed):
    """Each kind declares its format as the default of `format`.

    Raise it with any new field or value: an older release would drop that, and must refuse the document instead.
    """

    format: int

    @classmethod
    def current_format(cls) -> int:
        return int(cls.model_fields["format"].default)

    @classmethod
    def migrated(cls, stored: dict[str, Any]) -> Self:
        """From this format or an older one. A kind overrides it once a format does more than add to the last."""
        return cls.model_validate({**stored, "format": cls.current_format()})


class Leased(Document):
    lease: Lease | None = None

    def is_held(self, now: datetime) -> bool:
        return self.lease is not None and self.lease.holds(now)

    def leased(self, lease: Lease | None) -> Self:
        return self._with(lease=lease)
