"""Tell the image formats that models take, by content."""

import re

_SIGNATURES = {
    "png": rb"\x89PNG\r\n\x1a\n",
    "jpeg": rb"\xff\xd8\xff",
    "gif": rb"GIF8[79]a",
    "webp": rb"(?s)RIFF....WEBP",
}


def image_format(content: bytes) -> str | None:
    return next((name for name, signature in _SIGNATURES.items() if re.match(signature, content)), None)
