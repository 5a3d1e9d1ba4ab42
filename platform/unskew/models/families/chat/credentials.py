"""Which hosts may be sent the user's credentials for endpoints.

A model folder, a registered model or a stored audit may come from someone else, so a URL in one earns no key.
"""

import os
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple
from urllib.parse import urlsplit

OPENAI_URL = "https://api.openai.com/v1"
NO_KEY = "none"
"""It stands in for the key, since some servers that check none still want the header."""

_PORTS = {"http": 80, "https": 443}
_PUBLIC_HEADERS = ("host", "accept", "accept-encoding", "connection", "content-type", "content-length", "user-agent")
"""Any other may be private: openai's client also sends OPENAI_ORG_ID, OPENAI_PROJECT_ID and OPENAI_CUSTOM_HEADERS."""


class _Origin(NamedTuple):
    scheme: str
    host: str
    port: int | None


@dataclass(frozen=True)
class Recipients:
    """The hosts that may be sent credentials.

    A host counts with its scheme and port, since another port may be another person's server.
    """

    origins: frozenset[_Origin]

    @classmethod
    def of(cls, typed_urls: Collection[str]) -> "Recipients":
        """The hosts of the URLs that the user typed, and that of OPENAI_BASE_URL, or else OpenAI's own."""
        default_url = os.environ.get("OPENAI_BASE_URL", "").strip() or OPENAI_URL
        origins = set()
        for url in (*typed_urls, default_url):
            with suppress(ValueError):  # what is no URL names no host
                parts = urlsplit(url)
                host = (parts.hostname or "").encode("idna").decode()
                origin = _Origin(parts.scheme, host, parts.port or _PORTS.get(parts.scheme))
                origins.add(origin)
                if origin == ("http", host, _PORTS["http"]):  # it may redirect to its own secure address
                    origins.add(_Origin("https", host, _PORTS["https"]))
        return cls(frozenset(origins))

    def include(self, url: Any) -> bool:
        """`url` is as the HTTP client parsed it, so that what is judged is where the request would go."""
        host = url.raw_host.decode().lower()
        return _Origin(url.scheme, host, url.port or _PORTS.get(url.scheme)) in self.origins

    def withhold_from_others(self, request: Any) -> None:
        """The HTTP client calls this before it sends each request, and again for each redirect."""
        if not self.include(request.url):
            for name in set(request.headers) - set(_PUBLIC_HEADERS):
                del request.headers[name]
            request.headers["Authorization"] = f"Bearer {NO_KEY}"
