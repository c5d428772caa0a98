"""Values as the record of calls holds them: results as parts of text, and arguments as data that can be edited."""

import collections.abc
import datetime
import functools
import inspect
import itertools
import math
import re
import zlib

SCALARS = (type(None), bool, int, float, complex, str, bytes)
CONTAINERS = (list, tuple, set, frozenset, dict)
WHOLE = "{…}"
MOST_MEMBERS, MOST_VALUES, DEEPEST, LONGEST = 100, 400, 5, 2000
# Objects of these packages are the test's machinery, and no result.
MACHINERY = ("_pytest", "pytest", "pluggy", "asyncio", "threading", "logging", "contextlib", "_io")
# Taken now, since tests replace them.
DATE, SPAN, PATTERN = datetime.date, datetime.timedelta, re.Pattern


def scalar(value):
    if isinstance(value, float) and math.isfinite(value):
        # The order of a calculation shows in the last digits.
        return repr(float(f"{value:.12g}"))
    kind = next(kind for kind in SCALARS if isinstance(value, kind))
    return kind.__repr__(value)


def cut(text):
    return (
        text if len(text) <= LONGEST else f"{text[:LONGEST]}… {zlib.crc32(text.encode(errors='replace')):x}"
    )


@functools.lru_cache(maxsize=None)
def computed_attributes(kind):
    found = ((name, member) for base in kind.__mro__[:-1] for name, member in vars(base).items())
    return frozenset(name for name, member in found if hasattr(member, "__get__") and not callable(member))


class Reader:
    """Of an object it reads what tests can see: its text, and the public attributes that are among `names`."""

    def __init__(self, names):
        self.names = names
        self.left = MOST_VALUES

    def parts(self, value, path="", depth=0):
        members = self.members(value, depth)
        if members is None:
            return {path: cut(self.text(value, depth))}
        found = {path: WHOLE}
        for name, member, inner in members:
            found.update(self.parts(member, path + name, inner))
        return found

    def text(self, value, depth=0):
        self.left -= 1
        if isinstance(value, SCALARS):
            return scalar(value)
        if depth > DEEPEST or self.left < 0:
            return "…"
        members = self.members(value, depth)
        if members is not None:
            texts = (f"{name.strip('[].')}: {self.text(member, inner)}" for name, member, inner in members)
            return "{" + ", ".join(sorted(texts)) + "}"
        if isinstance(value, collections.abc.Set):
            return "{" + ", ".join(sorted(self.text(member, depth + 1) for member in value)) + "}"
        if isinstance(value, (list, tuple, collections.deque, collections.UserList)):
            texts = [self.text(member, depth + 1) for member in itertools.islice(value, MOST_MEMBERS)]
            texts += [f"… {len(value)}"] if len(value) > MOST_MEMBERS else []
            return ("({})" if isinstance(value, tuple) else "[{}]").format(", ".join(texts))
        return own_text(value) or "<object>"

    def members(self, value, depth):
        """Each with its name and its depth. None for a value that is not made of named parts."""
        if isinstance(value, SCALARS) or depth >= DEEPEST or self.left < 0 or is_machinery(value):
            return None
        self.left -= 1
        if hasattr(type(value), "keys") and hasattr(type(value), "items"):
            pairs = {}
            for key, member in itertools.islice(value.items(), MOST_MEMBERS):
                name = f"[{self.text(key, depth + 1)}]"
                # Headers may repeat.
                pairs[name] = [pairs[name], member] if name in pairs else member
            return [(name, member, depth + 1) for name, member in pairs.items()]
        if isinstance(value, tuple) and hasattr(value, "_fields"):
            return [(f".{name}", member, depth + 1) for name, member in zip(value._fields, value)]
        if isinstance(value, (*CONTAINERS, DATE, SPAN, collections.deque, collections.UserList)):
            return None
        found = [(f".{name}", member, depth + 3) for name, member in self.attributes(value)]
        text = found and own_text(value)
        return (found + ([(".__str__()", text, depth)] if text else [])) or None

    def attributes(self, value):
        stored = set(getattr(value, "__dict__", ())) | set(getattr(type(value), "__slots__", ()))
        # An object with its own equality is compared by all that it stores.
        compared = stored if type(value).__eq__ is not object.__eq__ else set()
        for name in sorted((stored | computed_attributes(type(value))) & self.names | compared):
            if not name.startswith("_"):
                try:
                    member = getattr(value, name)
                except Exception:
                    continue
                if not is_machinery(member):
                    yield name, member


def is_machinery(value):
    # A pattern is code, like a function. What it does shows in the calls that a test makes on it.
    if inspect.isroutine(value) or isinstance(
        value, (type, type(inspect), collections.abc.Iterator, PATTERN)
    ):
        return True
    return str(type(value).__module__).partition(".")[0] in MACHINERY


def own_text(value):
    return None if type(value).__str__ is object.__str__ or is_machinery(value) else str(value)


def ending(value):
    """The kind of result: those that callers tell apart by a glance, and all others."""
    if value is None:
        return "nothing"
    if isinstance(value, bool):
        return "true" if value else "false"
    if type(value) in SCALARS or type(value) in CONTAINERS or is_machinery(value):
        return "value"
    try:
        if (value == object()) is True:
            return "equals anything"
        is_number = isinstance(value, SPAN) or hasattr(type(value), "__float__")
        return "false" if hasattr(type(value), "__bool__") and not is_number and not value else "value"
    except Exception:
        return "value"


def shown(value, depth=0):
    """An argument as a person would type it."""
    if type(value) in SCALARS or isinstance(value, (DATE, SPAN)):
        return repr(value)
    if type(value) in CONTAINERS and depth < DEEPEST:
        if type(value) is dict:
            pairs = itertools.islice(value.items(), MOST_MEMBERS)
            return (
                "{"
                + ", ".join(f"{shown(key, depth + 1)}: {shown(one, depth + 1)}" for key, one in pairs)
                + "}"
            )
        texts = [shown(one, depth + 1) for one in itertools.islice(value, MOST_MEMBERS)]
        if type(value) is tuple:
            return f"({', '.join(texts)}{',' * (len(texts) == 1)})"
        return f"[{', '.join(texts)}]" if type(value) is list else "{" + ", ".join(sorted(texts)) + "}"
    return f"<{value.__name__ if isinstance(value, type) else type(value).__name__}>"


def encode(value, depth=0):
    kind = type(value)
    if value is None or kind is bool or (kind in (int, float) and abs(value) < 1e300):
        return value
    if kind in (str, bytes) and len(value) <= LONGEST:
        return value if kind is str else {"bytes": value.decode("latin-1")}
    if isinstance(value, DATE):
        return {"time": 0}
    if kind is SPAN:
        return {"span": value.total_seconds()}
    if depth < DEEPEST and kind in (list, tuple, dict) and len(value) <= MOST_MEMBERS:
        if kind is not dict:
            members = [encode(one, depth + 1) for one in value]
            return members if kind is list else {"tuple": members}
        if all(type(key) is str for key in value):
            return {"map": {key: encode(one, depth + 1) for key, one in value.items()}}
    return {"other": 0}


def decode(data, was=None):
    """A time is given in seconds from the one that it replaces."""
    if isinstance(data, list):
        return [decode(one) for one in data]
    if not isinstance(data, dict):
        return data
    ((kind, content),) = data.items()
    if kind == "map":
        return {key: decode(one) for key, one in content.items()}
    if kind == "tuple":
        return tuple(decode(content))
    if kind == "bytes":
        return content.encode("latin-1", "replace")
    return was + SPAN(seconds=content) if kind == "time" else SPAN(seconds=content)


def edited(value, path, action, data):
    """A copy of `value` in which the member at `path` is set, dropped or repeated, or has its members reversed."""
    copy = dict(value) if isinstance(value, dict) else list(value)
    key = path[0]
    if len(path) > 1:
        copy[key] = edited(copy[key], path[1:], action, data)
    elif action == "set" and isinstance(copy, list) and key == len(copy):
        copy.append(decode(data))
    elif action == "set":
        copy[key] = decode(data, copy.get(key) if isinstance(copy, dict) else copy[key])
    elif action == "drop":
        del copy[key]
    elif action == "repeat":
        copy.append(copy[key])
    else:
        copy[key] = copy[key][::-1]
    return tuple(copy) if isinstance(value, tuple) else copy


def swapped(value, old, new, depth=0):
    """With the string `new` wherever it has `old`. It is the same object if it has none."""
    if type(value) is str:
        return new if value == old else value
    if type(value) not in (list, tuple, dict) or depth > DEEPEST or len(value) > MOST_MEMBERS:
        return value
    members = list(value.values() if type(value) is dict else value)
    others = [swapped(one, old, new, depth + 1) for one in members]
    if all(one is other for one, other in zip(members, others)):
        return value
    return dict(zip(value, others)) if type(value) is dict else type(value)(others)


def copied(value, depth=0):
    """Its containers are new, and all else in it is shared."""
    if type(value) not in (list, dict, set) or depth > DEEPEST or len(value) > MOST_MEMBERS:
        return value
    if type(value) is dict:
        return {key: copied(one, depth + 1) for key, one in value.items()}
    return set(value) if type(value) is set else [copied(one, depth + 1) for one in value]


def defaults(function, given):
    """The parameters that a call with `given` positional arguments may leave out."""
    try:
        parameters = list(inspect.signature(function).parameters.values())
    except (TypeError, ValueError):
        return {}
    free = (one for at, one in enumerate(parameters) if at >= given or one.kind is one.KEYWORD_ONLY)
    named = (one for one in free if one.kind is not one.POSITIONAL_ONLY and not one.name.startswith("_"))
    return {one.name: encode(one.default) for one in named if one.default is not one.empty}
