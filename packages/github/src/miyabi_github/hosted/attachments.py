"""Images that people upload to issues. The address comes from an issue's text, so only known shapes are requested."""

import html
import re

from miyabi_contract import decoded
from miyabi_contract.images import image_format
from miyabi_github.hosted.rest import Rest

_LIMIT = 10 * 2**20
_UUID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
_OLD_GITHUB = r"https://(?:private-)?user-images\.githubusercontent\.com/\d+/[\w-]+\.\w+(?:\?jwt=[\w.-]+)?"


def on_github(rest: Rest, url: str) -> bytes | None:
    site, own = rest.http.site, re.escape(f"{rest.owner}/{rest.name}")
    if site == "https://github.com" and re.fullmatch(_OLD_GITHUB, url, re.ASCII):
        return _image(rest.http.download(url, _LIMIT))
    places = rf"user-attachments/assets|{own}/assets/\d+|storage/user/\d+/files"
    if not re.fullmatch(rf"{re.escape(site)}/(?:{places})/{_UUID}", url, re.ASCII | re.IGNORECASE):
        return None
    if (content := rest.http.download(url, _LIMIT, with_token=True)) is not None:
        return _image(content)
    # A private repository's uploads are closed to some tokens, but rendered Markdown links to a signed copy.
    request = {"text": f"![]({url})", "mode": "gfm", "context": f"{rest.owner}/{rest.name}"}
    rendered = decoded(rest.http.query("/markdown", request).content)
    signed = re.search(r'<img [^<>]*?\bsrc="([^"]+\?jwt=[^"]+)"', rendered)
    return _image(rest.http.download(html.unescape(signed[1]), _LIMIT)) if signed else None


def on_gitea(rest: Rest, url: str) -> bytes | None:
    """Gitea's editor writes the address without its host."""
    site, own = re.escape(rest.http.site), re.escape(f"{rest.owner}/{rest.name}")
    found = re.fullmatch(rf"(?:(?:{site})?/(?:{own}/)?)?attachments/({_UUID})", url, re.ASCII | re.IGNORECASE)
    if not found:
        return None
    return _image(rest.http.download(f"{rest.http.site}/attachments/{found[1]}", _LIMIT, with_token=True))


def _image(content: bytes | None) -> bytes | None:
    return content if content and image_format(content) else None
