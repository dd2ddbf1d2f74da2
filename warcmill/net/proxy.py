"""Reads the proxy setting. The password goes into a header of ours, so no message of libcurl's can hold it."""

from base64 import b64encode
from typing import NamedTuple
from urllib.parse import unquote_to_bytes, urlsplit

from warcmill.errors import UsageError
from warcmill.net.request import locate


class Proxy(NamedTuple):
    """An HTTP proxy, with its credentials apart from its URL."""

    url: str
    headers: tuple[tuple[str, str], ...]


def parse_proxy(setting: str) -> Proxy:
    """Reads a proxy's URL, or raises UsageError."""
    url = setting if "://" in setting else "http://" + setting
    location = locate(url)
    try:
        parts = urlsplit(url)
        port = parts.port or {"http": 80, "https": 443}.get(parts.scheme)
    except ValueError:
        location = None
    if location is None or location.target != "/" or "#" in url:
        # The setting is not quoted, as it may hold a password.
        raise UsageError(
            "The proxy is not an http:// or https:// address. "
            "Write it like http://user:password@proxy.example:3128, with %-escapes for / ? # in the password."
        )
    bare_url = f"{location.scheme}://{location.host}:{port}"
    if not parts.username and not parts.password:
        return Proxy(bare_url, ())
    credentials = unquote_to_bytes(f"{parts.username}:{parts.password or ''}")
    return Proxy(bare_url, (("Proxy-Authorization", "Basic " + b64encode(credentials).decode()),))
