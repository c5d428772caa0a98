"""Engine calls and what they cost."""

from collections.abc import Iterable
from typing import Self

from miyabi_contract import Model, Timestamp, counted, dollars
from miyabi_engines.seam import Reply, Role


class Call(Model):
    """`settled` means that its reply came. Until then it counts as having spent all that was reserved for it."""

    id: str
    issue: int
    root: int
    role: Role
    engine: str
    at: Timestamp
    reserved: float
    settled: bool = False
    usd: float | None = None
    input_tokens: int = 0
    output_tokens: int = 0
    candidate: int = 1

    @property
    def charged(self) -> float:
        return (self.usd or 0) if self.settled else self.reserved

    def answered(self, reply: Reply) -> Self:
        return self.but(
            settled=True, usd=reply.usd, input_tokens=reply.input_tokens, output_tokens=reply.output_tokens
        )

    def repeats(self, reply: Reply) -> list[Self]:
        """An entry for each further time that the program was called. The first has the price of all."""
        usd = None if reply.usd is None else 0
        again = self.but(reserved=0, settled=True, usd=usd, input_tokens=0, output_tokens=0)
        return [again.but(id=f"{self.id}-{count}") for count in range(2, reply.calls + 1)]


class Cost(Model):
    """`usd` adds up the calls that have a price, and is null if there were calls and none has."""

    usd: float | None
    calls: int
    unpriced_calls: int
    input_tokens: int
    output_tokens: int

    def __str__(self) -> str:
        if not self.calls:
            return "no engine call"
        calls = counted(self.calls, "engine call")
        if self.usd is None:
            return f"{calls}, price not reported"
        return f"{dollars(self.usd)} in {calls}" + (
            f", {self.unpriced_calls} unpriced" if self.unpriced_calls else ""
        )


def total(calls: Iterable[Call]) -> Cost:
    calls = list(calls)
    priced = [call for call in calls if call.usd is not None or (call.reserved and not call.settled)]
    return Cost(
        usd=round(sum(call.charged for call in priced), 6) if priced or not calls else None,
        calls=len(calls),
        unpriced_calls=len(calls) - len(priced),
        input_tokens=sum(call.input_tokens for call in calls),
        output_tokens=sum(call.output_tokens for call in calls),
    )
