"""What a language's folder provides.

Its `__init__.py` holds an `Ecosystem` of plain facts. Its modules are imported when they are first needed.
"""

from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING, cast

if TYPE_CHECKING:
    from miyabi_ecosystems.source.language import Language
    from miyabi_ecosystems.source.probing import Probes


@dataclass(frozen=True)
class Ecosystem:
    """`name` is the folder's. `compiles` means that a first test run fills a build cache, which later ones need."""

    name: str
    endings: tuple[str, ...]
    compiles: bool = False

    @property
    def grammar(self) -> "Language":
        return cast("Language", import_module(f"miyabi_ecosystems.{self.name}.grammar"))

    @property
    def probes(self) -> "Probes":
        return cast("Probes", import_module(f"miyabi_ecosystems.{self.name}.probes"))
