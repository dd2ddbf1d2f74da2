"""The cookies of one host: those that it has set, and those that a cookies.txt holds for it."""

import json
from email.message import Message
from http.cookiejar import Cookie, CookieJar, DefaultCookiePolicy
from typing import Any, NamedTuple
from urllib.request import Request

from warcmill import clock
from warcmill.errors import UsageError
from warcmill.records import Exchange

# A browser's limits are higher, but servers refuse a longer Cookie header.
MAX_COOKIES, MAX_BYTES = 50, 7000
# A session cookie lasts until the browser closes, which a crawl never does.
SESSION_SECONDS = 86_400
_HTTP_ONLY = "#HttpOnly_"
_POLICY = DefaultCookiePolicy(strict_ns_unverifiable=False)


class StoredCookie(NamedTuple):
    """A cookie as cookies.txt and the hosts table have it."""

    domain: str  # with a leading dot if it is for subdomains too
    path: str
    is_secure: bool
    expires: int | None
    name: str
    value: str


class HostCookies:
    """A cookie jar that sees only one host's requests, so that no cookie can reach another."""

    def __init__(self) -> None:
        self._jar = CookieJar(_POLICY)
        self._names: set[str] = set()

    @property
    def version(self) -> int:
        """It grows whenever the host sets a cookie of a new name."""
        return len(self._names)

    def add(self, stored: StoredCookie) -> None:
        domain, path, is_secure, expires, name, value = stored
        for_subdomains = domain.startswith(".")
        # The library keeps the cookies of a name with no dot, such as localhost, under NAME.local.
        domain += ".local" * ("." not in domain)
        self._names.add(name)
        self._jar.set_cookie(
            Cookie(
                *(0, name, value, None, False, domain, for_subdomains, for_subdomains, path, True, is_secure, expires),
                *(False, None, None, {}),
            )
        )

    def keep(self, exchange: Exchange) -> None:
        """Takes the cookies that a response sets."""
        headers = Message()
        for name, value in exchange.headers:
            if name.lower() == "set-cookie" and len(value) < MAX_BYTES:
                headers[name] = value
        response: Any = _Response(headers)
        self._jar.extract_cookies(response, Request(exchange.url))
        room = MAX_BYTES
        for number, cookie in enumerate(sorted(self._jar, key=lambda cookie: cookie.name not in self._names)):
            room -= len(cookie.name) + len(cookie.value or "") + len(cookie.path)
            if number >= MAX_COOKIES or room < 0:
                self._jar.clear(cookie.domain, cookie.path, cookie.name)
            elif len(self._names) < 10 * MAX_COOKIES:
                self._names.add(cookie.name)
            cookie.expires = cookie.expires or int(clock.now()) + SESSION_SECONDS

    def header_for(self, url: str) -> str | None:
        """The value of a request's Cookie header."""
        self._jar.add_cookie_header(request := Request(url))
        return request.get_header("Cookie")

    def dump(self) -> str | None:
        cookies = [(one.domain, one.path, one.secure, one.expires, one.name, one.value) for one in self._jar]
        return json.dumps(cookies) if cookies else None

    def load(self, dumped: str) -> None:
        for fields in json.loads(dumped):
            self.add(StoredCookie(*fields))


class _Response(NamedTuple):
    headers: Message

    def info(self) -> Message:
        return self.headers


def parse_cookies_txt(text: str, name: str) -> list[StoredCookie]:
    """Reads Netscape's format. The library's reader wants a first line that many lack, and quotes secrets in errors."""
    cookies = []
    for number, line in enumerate(text.split("\n"), 1):
        line = line.strip().removeprefix(_HTTP_ONLY)
        if not line or line.startswith("#"):
            continue
        # Copying from a terminal turns the tabs into spaces, and an empty value leaves the last one out.
        fields = line.split("\t" if line.count("\t") >= 5 else None, 6)
        domain, for_subdomains, path, secure, expires, key, value = [*map(str.strip, fields), *[""] * 6][:7]
        if not (
            (key or value) and secure.upper() in ("TRUE", "FALSE") and expires.lstrip("-").replace(".", "", 1).isdigit()
        ):
            raise UsageError(
                f"Line {number} of {name} is not a cookie in the format of cookies.txt, which has seven fields: "
                "domain, subdomains, path, secure, expiry, name and value. Export the cookies in Netscape's format."
            )
        domain = "." * (for_subdomains.upper() == "TRUE") + domain.lower().lstrip(".")
        until = int(float(expires))
        if key:  # Browsers also export cookies that have no name.
            cookies.append(StoredCookie(domain, path, secure.upper() == "TRUE", max(0, until) or None, key, value))
    return cookies
