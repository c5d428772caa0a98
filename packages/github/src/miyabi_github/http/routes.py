"""The way to a host: its proxy and the certificates to trust, from an environment that is handed down."""

import ssl
from collections.abc import Mapping

import httpx

from miyabi_contract import Code, MiyabiError
from miyabi_contract.proxies import proxy_for

_TIMEOUT = httpx.Timeout(30, connect=10)
_CA_FILES = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO")


def open_client(url: httpx.URL, env: Mapping[str, str]) -> httpx.Client:
    """A client for `url`'s host, with the proxy and authorities that `env` names. It holds no token."""
    proxy = proxy_for(env, url.scheme, url.host, url.port or (443 if url.scheme == "https" else 80))
    # Loading the system's certificates is slow, and plain HTTP has no use for them.
    secure = url.scheme == "https" or (proxy or "").startswith("https:")
    trust = _trust(env) if secure else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    try:
        through = (
            httpx.Proxy(proxy, ssl_context=trust if proxy.startswith("https:") else None) if proxy else None
        )
        return httpx.Client(proxy=through, verify=trust, timeout=_TIMEOUT, trust_env=False)
    except (ValueError, ImportError, httpx.InvalidURL) as error:
        raise MiyabiError(
            Code.INVALID_CONFIG,
            f"The proxy named for {url.scheme} cannot be used",
            suggestion="Give HTTPS_PROXY as http://HOST:PORT. A SOCKS proxy needs `pip install httpx[socks]`.",
        ) from error


def ca_file(env: Mapping[str, str]) -> str | None:
    return next((env[name] for name in _CA_FILES if env.get(name)), None)


def _trust(env: Mapping[str, str]) -> ssl.SSLContext:
    """The system's authorities and any that the variables add."""
    context = ssl.create_default_context()
    file, folder = ca_file(env), env.get("SSL_CERT_DIR") or None
    if not (file or folder):
        # Some builds of Python find no system store, and httpx brings one of its own.
        return context if context.get_ca_certs() else httpx.create_ssl_context(trust_env=False)
    try:
        context.load_verify_locations(file, folder)
    except OSError as error:
        raise MiyabiError(
            Code.INVALID_CONFIG,
            f"The certificates in {file or folder} cannot be read: {error}",
            suggestion="Point SSL_CERT_FILE at a PEM file.",
        ) from error
    return context
