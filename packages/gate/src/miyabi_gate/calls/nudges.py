"""Values near a given one, of its own type, the most telling first. Values are as the recorders encode them."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice, zip_longest
from typing import Any, TypeVar

T = TypeVar("T")

_TOKEN = re.compile(r"\d+|[^\W\d_]+|\s+|.", re.S)
_CHARACTERS = " /.-0_\né,:A\t"
_SECONDS = (1, -1, 60, 3600, -3600, 43_200, 86_400, -86_400, 7 * 86_400, 31 * 86_400, -366 * 86_400, 0.5)
_MOST_TOKENS, _MOST_CONSTANTS, _MOST_VALUES = 12, 16, 1000
# A larger number that a test does not come near is likelier to fill the memory than to show anything.
_LARGEST, _TIMES_LARGER = 100_000, 1100
# The neighbours of a larger one may not fit in a float.
_NEAR_INFINITY = 1e290


@dataclass(frozen=True)
class Constants:
    """Those on the changed lines of either side, then the others of the changed functions."""

    numbers: tuple[float, ...] = ()
    texts: tuple[str, ...] = ()
    # Those that only one side has.
    own: tuple[str | float, ...] = ()
    # The properties and keys that the changed lines read, which may be options.
    options: tuple[str, ...] = ()
    # Whether the old code tested for a missing value, so that such a value is in its domain.
    had_null: bool = False
    # The arguments whose declared types forbid such a value, by function and by position or name.
    never_null: frozenset[tuple[str, int | str]] = frozenset()


def in_turn(*series: Iterable[T]) -> Iterator[T]:
    """The first of each, then the second of each, and so on."""
    gap: Any = object()
    return (item for turn in zip_longest(*series, fillvalue=gap) for item in turn if item is not gap)


def near(value: Any, constants: Constants, most: int = _MOST_VALUES) -> list[Any]:
    if isinstance(value, bool):
        return [not value]
    if isinstance(value, int | float | str):
        found = _texts(value, constants) if isinstance(value, str) else _numbers(value, constants)
        return [other for other in dict.fromkeys(islice(found, most)) if other != value]
    if not isinstance(value, dict):
        return []
    if isinstance(value.get("bytes"), str):
        return [{"bytes": text} for text in near(value["bytes"], constants, most)]
    if isinstance(value.get("span"), int | float):
        spans = [*near(value["span"], constants), *(value["span"] + seconds for seconds in _SECONDS)]
        return [{"span": seconds} for seconds in spans]
    return [{"time": seconds} for seconds in _SECONDS] if "time" in value else []


def _numbers(value: float, constants: Constants) -> Iterator[float]:
    if abs(value) > _NEAR_INFINITY:
        return iter(())
    limit = max(_LARGEST, abs(value) * _TIMES_LARGER)
    known = [number for number in constants.numbers if abs(number) <= limit][:_MOST_CONSTANTS]
    bounds = (number + step for number in known for step in (0, -1, 1))
    usual = [
        0,
        value + 1,
        value - 1,
        1,
        -value,
        value * 10,
        value // 2,
        value * 2,
        -1,
        2,
        value * 1000,
        value + 10,
    ]
    rounder = 10 ** len(str(int(abs(value))))
    usual += [rounder - 1, rounder, value * 1000 - 1]
    if isinstance(value, int):
        return map(int, in_turn(usual, bounds))
    return map(float, in_turn(usual, bounds, [value / 10, value + 0.5, int(value), value * 0.999]))


def _texts(text: str, constants: Constants) -> Iterator[str]:
    tokens = list(_TOKEN.finditer(text))
    tokens = (
        tokens if len(tokens) <= _MOST_TOKENS else tokens[: _MOST_TOKENS // 2] + tokens[-_MOST_TOKENS // 2 :]
    )
    known = constants.texts[:_MOST_CONSTANTS]
    marks = dict.fromkeys([*(mark for one in known for mark in one if not mark.isalnum()), *_CHARACTERS])

    def swap(token: re.Match[str], new: object) -> str:
        return f"{text[: token.start()]}{new}{text[token.end() :]}"

    words = [token for token in tokens if token[0].isalpha()]
    signs = [token for token in tokens if not token[0].isalnum()]
    digits = [token for token in tokens if token[0].isdecimal() and len(token[0]) < 16]
    return in_turn(
        [text[:-1], text.upper(), "", f"x{text}", f"{text}x", text[1:], text.lower(), text.title(), text * 2],
        in_turn(*([text + mark, mark + text] for mark in marks)),
        in_turn(
            *(
                [one, text + one, one + text, one.upper(), f"{one}x", *(swap(word, one) for word in words)]
                for one in known
            )
        ),
        in_turn(*([swap(token, ""), swap(token, token[0] * 2), text[: token.start()]] for token in tokens)),
        in_turn(
            *([swap(word, "zq"), swap(word, word[0].swapcase()), swap(word, word[0][:1])] for word in words)
        ),
        in_turn(*(map(partial(swap, sign), [*marks, f" {sign[0]} "]) for sign in signs)),
        in_turn(*([swap(token, new) for new in _digits(token[0], constants)] for token in digits)),
        in_turn(*(map(partial(swap, token), map(token[0].__add__, marks)) for token in tokens[:-1])),
        (f"{text}{mark}{text}" for mark in dict.fromkeys(chain((sign[0] for sign in signs), marks))),
    )


def _digits(digits: str, constants: Constants) -> list[str]:
    others = [
        str(number).zfill(len(digits) * digits.startswith("0")) for number in near(int(digits), constants)
    ]
    return [*others[:4], f"0{digits}", *others[4:], f"{digits}.5"]
