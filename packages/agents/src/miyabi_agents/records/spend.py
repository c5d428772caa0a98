"""Engine calls and what they cost."""

from collections.abc import Iterable
from typing import Self

from miyabi_contract import Model, Timestamp, counted, dollars
from miyabi_engines.seam import Reply, Role


class Call(Model):
    """`settled` means that its reply came. Until then, or if it was cut off, it has what was last seen of its use.

    `usd` is null where it is unknown, and leaves out the tokens of `unpricedModels`. `estimated` means that it is
    not the engine's own final price.
    """

    id: str
    issue: int
    root: int
    role: Role
    engine: str
    at: Timestamp
    reserved: float
    settled: bool = False
    usd: float | None = None
    estimated: bool = False
    unpriced_models: tuple[str, ...] = ()
    input_tokens: int = 0
    output_tokens: int = 0
    candidate: int = 1

    def having_used(self, reply: Reply, *, settled: bool) -> list[Self]:
        """An entry for each time that the program was called. The first has the price of all."""
        first = self.but(
            settled=settled,
            usd=self.usd if reply.usd is None else reply.usd,
            estimated=bool(reply.usd) and (reply.estimated or not settled),
            unpriced_models=reply.unpriced_models,
            input_tokens=reply.input_tokens,
            output_tokens=reply.output_tokens,
        )
        again = self.but(reserved=0, settled=settled, usd=None if first.usd is None else 0)
        return [first, *(again.but(id=f"{self.id}-{count}") for count in range(2, reply.calls + 1))]


class Cost(Model):
    """`usd` adds up the prices that are known, and is null if there were calls and none is.

    `estimated` means that some of it is an estimate. `unpricedCalls` cost more than `usd` says, by an unknown
    amount, and `unpricedModels` are those of their models that the price table lacks.
    """

    usd: float | None
    estimated: bool
    calls: int
    unpriced_calls: int
    unpriced_models: tuple[str, ...]
    input_tokens: int
    output_tokens: int

    def __str__(self) -> str:
        if not self.calls:
            return "no engine call"
        calls = counted(self.calls, "engine call")
        models = f" (no price is known for {', '.join(self.unpriced_models)})" * bool(self.unpriced_models)
        if self.usd is None:
            return f"{calls}, price not reported{models}"
        unpriced = f", {self.unpriced_calls} unpriced{models}" if self.unpriced_calls else ""
        return f"{dollars(self.usd, estimated=self.estimated)} in {calls}{unpriced}"


def total(calls: Iterable[Call]) -> Cost:
    calls = list(calls)
    prices = [call.usd for call in calls if call.usd is not None]
    return Cost(
        usd=round(sum(prices), 6) if prices or not calls else None,
        estimated=any(call.estimated for call in calls),
        calls=len(calls),
        unpriced_calls=sum(call.usd is None or bool(call.unpriced_models) for call in calls),
        unpriced_models=tuple(sorted({model for call in calls for model in call.unpriced_models})),
        input_tokens=sum(call.input_tokens for call in calls),
        output_tokens=sum(call.output_tokens for call in calls),
    )
