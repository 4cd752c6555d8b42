"""Finds the certificates that the user's programs trust, as a company's proxy or mirror needs them."""

import os
from contextlib import suppress

_VARIABLES = """SSL_CERT_FILE SSL_CERT_DIR CURL_CA_BUNDLE REQUESTS_CA_BUNDLE PIP_CERT NODE_EXTRA_CA_CERTS
    GIT_SSL_CAINFO CARGO_HTTP_CAINFO""".split()


def variables() -> dict[str, str]:
    """Return the real path that each of the variables names, if it exists."""
    given = {name: os.environ.get(name, "") for name in _VARIABLES}
    return {name: os.path.realpath(path) for name, path in given.items() if os.path.exists(path)}


def public_files() -> list[str]:
    """Return those of the files that hold certificates and no private key, and so can be lent."""
    found = []
    for path in filter(os.path.isfile, set(variables().values())):
        with suppress(OSError), open(path, "rb") as file:
            if b"BEGIN CERTIFICATE" in (text := file.read()) and b"PRIVATE KEY" not in text:
                found.append(path)
    return found
