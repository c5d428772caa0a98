"""A task's images, as models take them."""

import base64
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from miyabi_contract.images import image_format


@dataclass(frozen=True)
class Image:
    format: str
    content: bytes

    @property
    def media_type(self) -> str:
        return f"image/{self.format}"

    @property
    def encoded(self) -> str:
        return base64.b64encode(self.content).decode()


def read_images(paths: Iterable[Path]) -> list[Image]:
    """Known by content, since a provider refuses the whole request for a wrong type. Others are left out."""
    return [
        Image(name, content) for content in map(Path.read_bytes, paths) if (name := image_format(content))
    ]


def naming_images(prompt: str, paths: Iterable[Path]) -> str:
    """So that an agent can open those that could not be attached."""
    listed = "\n".join(f"- {path}" for path in paths)
    return f"{prompt}\n\nThe task's images are in these files:\n\n{listed}\n" if listed else prompt
