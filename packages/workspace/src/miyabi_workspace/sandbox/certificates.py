"""The authority by which the proxy stands in for an index, so that it can add the login to requests over TLS.

Its key stays in memory, and only the one command trusts it.
"""

import ssl
from collections.abc import Mapping
from pathlib import Path

from miyabi_workspace.sandbox.outbound import trusted_files

_TRUST_VARIABLES = """
    SSL_CERT_FILE REQUESTS_CA_BUNDLE CURL_CA_BUNDLE PIP_CERT NODE_EXTRA_CA_CERTS npm_config_cafile GIT_SSL_CAINFO
    CARGO_HTTP_CAINFO
"""


class Authority:
    def __init__(self) -> None:
        import trustme

        self._ca = trustme.CA(organization_name="Miyabi")
        self._contexts: dict[str, ssl.SSLContext] = {}

    def context_for(self, name: str) -> ssl.SSLContext:
        if name not in self._contexts:
            self._contexts[name] = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            self._ca.issue_cert(name).configure_cert(self._contexts[name])
        return self._contexts[name]

    def trusted_through(self, bundle: Path, env: Mapping[str, str]) -> dict[str, str]:
        """Write `bundle`, with all that the operator trusts besides, and give the variables that name it."""
        bundle.write_bytes(
            b"\n".join([*(file.read_bytes() for file in trusted_files(env)), self._ca.cert_pem.bytes()])
        )
        return dict.fromkeys(_TRUST_VARIABLES.split(), str(bundle))
