"""Follow the names in a test to what they stand for: a helper, a library, or the project's own code."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from miyabi_ecosystems.source.blocks import Block
from miyabi_ecosystems.source.code import Call, Code
from miyabi_ecosystems.source.language import Binding

_SELF = ("self", "this", "cls")
# These give back the module or the name that they are asked for.
_LOADERS = {"require", "import", "import_module", "__import__", "importorskip", "getattr", "module_from_spec"}
_MOCKERS = {"patch", "setattr", "spyOn", "stub", "method"}


@dataclass
class Reach:
    """What `test` can see. `others` are the blocks of the other changed files."""

    test: Block
    others: Sequence[Block] = ()
    _owned: dict[str, bool] = field(default_factory=dict)

    @cached_property
    def helpers(self) -> dict[str, Block]:
        shared = {block.name: block for block in self.others if block.kind == "helper" and block.name}
        near = {
            b.name: b for b in self.test.file.blocks if b.kind == "helper" and b.within in self.test.around
        }
        return {name: block for name, block in (shared | self.test.file.helpers | near).items() if name}

    @cached_property
    def blocks(self) -> list[Block]:
        """The test, its hooks, and every helper that those name, directly or not."""
        found = dict.fromkeys([self.test, *self.test.hooks])
        queue = list(found)
        while queue:
            code = queue.pop().code
            for name in sorted(code.names | code.strings):
                if (helper := self.helpers.get(name)) and helper not in found:
                    found[helper] = None
                    queue.append(helper)
        return list(found)

    @cached_property
    def bound(self) -> dict[str, list[Binding]]:
        files = {block.file for block in self.blocks}
        imports = [block for file in files for block in file.blocks if block.kind == "import"]
        found: dict[str, list[Binding]] = {}
        for binding in (binding for block in (*self.blocks, *imports) for binding in block.code.bindings):
            target = _less_self(binding.target)
            if len(target) == 1:
                found.setdefault(target[0], []).append(binding)
        return found

    @cached_property
    def mocked(self) -> set[str]:
        calls = (
            call for block in self.blocks for call in block.code.calls if _MOCKERS.intersection(call.chain)
        )
        named = {text.rpartition(".")[2] for call in calls for text in call.code.strings}
        patched = (item.target for item in self.test.code.bindings if len(item.target) > 1)
        return named | {target[-1] for target in patched if self.is_imported(target[0])}

    def is_imported(self, name: str) -> bool:
        return any(binding.origin for binding in self.bound.get(name, ()))

    def is_foreign(self, name: str) -> bool:
        language = self.test.code.language
        origins = [binding.origin for binding in self.bound.get(name, ()) if binding.origin]
        if origins:
            return all(map(language.is_foreign, origins))
        return name in language.WORDS.builtins and name not in self.bound and name not in self.helpers

    def behind(self, code: Code) -> list[Code]:
        """`code`, and the values of the variables in it, and of those in them."""
        found = [code]
        seen: set[str] = set()
        for piece in found:
            for name in piece.names - seen:
                seen.add(name)
                found += [code.of(item.value) for item in self.bound.get(name, ()) if item.value]
        return found

    def mentions(self, code: Code) -> set[str]:
        """The names and strings in `code`, with the real names of what it imports under another."""
        aliases = {item.origin[-1] for name in code.names for item in self.bound.get(name, ()) if item.origin}
        return {*code.names, *aliases, *(text.rpartition(".")[2] for text in code.strings)}

    def runs(self, call: Call) -> bool:
        """Whether it runs the project's code. A name that nothing here explains is taken for the project's."""
        words, chain = self.test.code.language.WORDS, _less_self(call.chain)
        node = call.code.nodes[0]
        if chain[-1] in _LOADERS:
            # `getattr(m, "f")` only looks, and `getattr(m, "f")()` runs.
            return (node.get("function") or node).get("arguments") is not None and bool(node.get("function"))
        origins = (item.origin for item in self.bound.get(chain[0], ()))
        modules = {word.rpartition(":")[2].rpartition("/")[2] for origin in origins for word in origin}
        if not words.starters.isdisjoint({*chain, *modules}):
            return True
        if self.test.code.language.claim(node) and chain[0] not in self.helpers:
            return chain[-1].lower().startswith(("check", "verify")) and self._is_own(chain[0])
        if words.probes.intersection(chain[-1:]) - {"keys", "exists"} or "__dict__" in chain:
            return False
        if call.chain[0] in _SELF and chain[0] in ("subTest", "skipTest", "addCleanup", "timeout", "skip"):
            return False
        return chain[0] in _LOADERS or self._is_own(chain[0])

    def subjects(self, code: Code) -> Iterator[Call]:
        """The outermost calls of the project's code in `code`."""
        end = -1
        for call in code.calls:
            node = call.code.nodes[0]
            if node.start >= end and not code.language.claim(node) and self.runs(call):
                end = node.end
                yield call

    def _is_own(self, name: str) -> bool:
        if name not in self._owned:
            self._owned[name] = False  # A name that leads back to itself adds nothing.
            self._owned[name] = self._resolve(name)
        return self._owned[name]

    def _resolve(self, name: str) -> bool:
        if not name or self.is_foreign(name):
            return False
        helper, bound = self.helpers.get(name), self.bound.get(name, [])
        if helper and not any(item.value for item in bound):
            node = helper.code.nodes[-1]
            is_function = (
                node.get("definition", "declaration") or node
            ).kind in helper.code.language.WORDS.functions
            returned = [
                inner.parts[0]
                for inner in helper.code.all
                if inner.kind == "return_statement" and inner.parts
            ]
            passes_on = any(value.is_name and self._is_own(value.text) for value in returned)
            return not is_function or passes_on or any(map(self.runs, helper.code.calls))
        values = [self.test.code.of(item.value) for item in bound if item.value and not item.origin]
        return not values or any(item.origin for item in bound) or any(map(self._leads_to_project, values))

    def _leads_to_project(self, value: Code) -> bool:
        node = value.nodes[0].bare
        if node.kind in value.language.WORDS.tables or node.kind == "expression_list":
            return any(self._leads_to_project(value.of(part)) for part in node.parts)
        chain = _less_self(node.chain)
        direct = chain[-1] in _LOADERS or (not value.calls and self._is_own(chain[0]))
        return direct or any(map(self.runs, value.calls))


def _less_self(chain: tuple[str, ...]) -> tuple[str, ...]:
    return chain[1:] if chain[0] in _SELF and chain[1:] else chain
