"""Add up what one run of an engine has used so far, and price it where the engine does not."""

import re
from collections.abc import Callable, Hashable
from contextlib import suppress
from dataclasses import dataclass, field

from miyabi_engines.seam import Reply


@dataclass(frozen=True)
class Tokens:
    """`input` includes what was read from the cache or written to it, and `output` includes reasoning."""

    model: str
    input: int
    output: int
    cache_read: int = 0
    cache_write: int = 0
    cache_write_for_an_hour: int = 0


@dataclass
class Meter:
    """`on_change` gets each new reading."""

    on_change: Callable[[Reply], None] = lambda _reading: None
    _responses: dict[Hashable, tuple[Tokens, float | None]] = field(default_factory=dict)
    _billed: float | None = None

    def count(self, response: Hashable, tokens: Tokens) -> None:
        """Enter or correct one response. Each is priced by itself, since a long prompt has a higher rate."""
        known, _ = self._responses.get(response, (None, None))
        if tokens != known and (tokens.input or tokens.output):
            self._responses[response] = tokens, _price(tokens)
            self.on_change(self.reading())

    def count_total(self, tokens: Tokens) -> None:
        """The engine's closing sum, which matters only if it told of no single response."""
        if not self._responses:
            self.count("total", tokens)

    def bill(self, usd: float) -> None:
        """The engine's own price for all that it has done. One that has crashed may say 0, whatever it used."""
        if usd > 0 or (usd == 0 and not self._responses):
            self._billed = usd
            self.on_change(self.reading())

    def exceeds(self, limit: float | None) -> bool:
        return limit is not None and (self.reading().usd or 0) > limit

    def reading(self, text: str = "", transcript: str = "") -> Reply:
        responses = self._responses.values()
        taken, given = sum(one.input for one, _ in responses), sum(one.output for one, _ in responses)
        if self._billed is not None:
            return Reply(text, transcript, self._billed, taken, given)
        prices = [usd for _, usd in responses if usd is not None]
        unpriced = tuple(sorted({_plain(one.model) for one, usd in responses if usd is None}))
        usd = round(sum(prices), 6) if prices else None
        return Reply(text, transcript, usd, taken, given, estimated=bool(prices), unpriced_models=unpriced)


def number_in(usage: object, key: str) -> int:
    """A count from an engine's report, which may lack it or hold anything in its place."""
    value = usage.get(key) if isinstance(usage, dict) else None
    return value if isinstance(value, int) and value > 0 else 0


def _plain(model: str) -> str:
    """The name is the engine's word, and ends up in comments."""
    return re.sub(r"[^\w.:/-]", "?", model) or "unnamed"


def _price(tokens: Tokens) -> float | None:
    # The bundled table takes a third of a second to load. Nothing is fetched.
    from genai_prices import Usage, calc_price

    usage = Usage(
        input_tokens=tokens.input,
        output_tokens=tokens.output,
        cache_read_tokens=tokens.cache_read,
        cache_write_tokens=tokens.cache_write,
        cache_write_1h_tokens=tokens.cache_write_for_an_hour,
    )
    # The first finds any maker's own name, also behind a gateway's prefix as in `openai/gpt-5`. AWS has its own.
    for provider in ("litellm", "aws"):
        with suppress(LookupError, ValueError):
            return float(calc_price(usage, tokens.model, provider_id=provider).total_price)
    return None
