"""What requests carry so that a site lets them in: headers, a login, cookies and a signature."""

import time
from base64 import b64encode
from collections.abc import Collection
from pathlib import Path

from warcmill.config.settings import Settings, SiteSettings
from warcmill.errors import UsageError
from warcmill.net.cookies import HostCookies, StoredCookie, parse_cookies_txt
from warcmill.net.request import MASK, RequestHeaders
from warcmill.net.tls import trusted_certificates
from warcmill.records import Exchange, is_credential_header
from warcmill.textfiles import on_this_machine, read_text_file
from warcmill.urls import authority_of, enclosing_names, port_of

Headers = list[tuple[str, str]]


class SiteAccess:
    """Reads and checks all that the settings give for getting in. Raises UsageError if any of it is unusable."""

    def __init__(self, settings: Settings) -> None:
        given = settings.fetch.headers
        RequestHeaders(settings.user_agent, given)
        self.for_all_hosts = {name: value for name, value in given.items() if not is_credential_header(name)}
        self.for_seeds = {name: value for name, value in given.items() if is_credential_header(name)}
        self.settings = settings
        self.cookies: dict[str, list[StoredCookie]] = {}  # by file
        for name in settings.sites:
            self._check(name, settings.site(name))
        self._signer = None
        if settings.signing.key or settings.signing.directory:
            from warcmill.net.signing import Signer  # Its library takes 30 ms to load.

            self._signer = Signer(settings.signing)

    def signature(self, url: str) -> Headers:
        return self._signer.headers(authority_of(url)) if self._signer else []

    def _check(self, name: str, site: SiteSettings) -> None:
        RequestHeaders(self.settings.user_agent, site.headers)
        if site.ca_file:
            trusted_certificates(on_this_machine(site.ca_file))
        if site.user and site.token is not None:
            raise UsageError(f'sites."{name}" has both a user and a token. Give the one that the site asks for.')
        if site.password is not None and not site.user:
            raise UsageError(f'sites."{name}" has a password and no user. Add user = "NAME".')
        unsaved = {"token": site.token, "password": site.user and (site.password or "")}
        unsaved |= {f"headers.{key}": value for key, value in site.headers.items() if is_credential_header(key)}
        if lacking := next((setting for setting, value in unsaved.items() if value == ""), None):
            raise UsageError(
                f'sites."{name}" needs its {lacking}, which is never saved with a crawl. Give it again by --config '
                f"or --set sites.{name}.{lacking}=..., or drop the settings of all sites by --set sites="
            )
        if site.cookies and site.cookies not in self.cookies:
            text = read_text_file(Path(on_this_machine(site.cookies)), "cookie file")
            self.cookies[site.cookies] = parse_cookies_txt(text, site.cookies)
        own = [one for one in self.cookies.get(site.cookies or "", ()) if _are_related(name, one.domain.lstrip("."))]
        if site.cookies and all(one.expires and one.expires < time.time() for one in own):
            has = "only expired cookies" if own else "no cookie"
            raise UsageError(f"{site.cookies} has {has} for {name}. Log in there, and export the cookies again.")


class HostAccess:
    """One host's headers and cookies. Its credentials go nowhere else, and over HTTP only if a seed did."""

    def __init__(
        self,
        access: SiteAccess,
        host: str,
        stored_cookies: str | None,
        seed_ports: Collection[str],
        *,
        has_http_seed: bool,
    ) -> None:
        site = access.settings.site(host)
        headers = (access.for_seeds if seed_ports else {}) | site.headers
        if site.user:
            headers["Authorization"] = "Basic " + b64encode(f"{site.user}:{site.password}".encode()).decode()
        elif site.token:
            headers["Authorization"] = f"Bearer {site.token}"
        self.ca_file = site.ca_file and on_this_machine(site.ca_file)
        self._is_logged_in = bool(site.cookies) or any(map(is_credential_header, headers))
        self._headers = list(headers.items())
        self._allows_http, self._seed_ports = has_http_seed, seed_ports
        self._keeps_cookies = access.settings.fetch.cookies
        self._jar: HostCookies | None = None  # Few hosts of a wide crawl need one.
        if stored_cookies and self._keeps_cookies and not self._is_logged_in:
            self._cookies.load(stored_cookies)
        for cookie in access.cookies.get(site.cookies or "", ()):
            if cookie.domain in (host, *(f".{name}" for name in enclosing_names(host))):
                self._cookies.add(cookie)

    @property
    def cookie_version(self) -> int:
        return self._jar.version if self._jar else 0

    def headers_for(self, url: str) -> Headers:
        if self._is_logged_in and not self._may_get_credentials(url):
            return [(name, value) for name, value in self._headers if not is_credential_header(name)]
        if not (cookies := self._jar and self._jar.header_for(url)):
            return self._headers
        given = [value for name, value in self._headers if name.lower() == "cookie"]
        # What the site has set since replaces a cookie of the same name in the settings.
        pairs = {pair.strip().partition("=")[0]: pair.strip() for line in given for pair in line.split(";")}
        kept = [pair for name, pair in pairs.items() if f"; {name}=" not in f"; {cookies}"]
        return [*self._headers, ("Cookie", "; ".join([*filter(None, kept), cookies]))]

    def after(self, exchange: Exchange) -> None:
        """Keeps the response's cookies. Behind a login they are credentials too, so their values are then masked."""
        if exchange.header("set-cookie") is None:
            return
        # A bot check's cookie is its way round the check, which we do not take.
        if self._keeps_cookies and not exchange.block:
            self._cookies.keep(exchange)
        if self._is_logged_in:
            exchange.headers = [
                (name, f"{value.partition('=')[0]}={MASK.decode()}" if name.lower() == "set-cookie" else value)
                for name, value in exchange.headers
            ]

    def stored_cookies(self) -> str | None:
        """The `cookies` column of its row."""
        return self._jar.dump() if self._jar and not self._is_logged_in else None

    def _may_get_credentials(self, url: str) -> bool:
        """Another port may be another party's server."""
        is_other_port = self._seed_ports and port_of(url) not in ("", *self._seed_ports)
        return not is_other_port and (self._allows_http or not url.startswith("http:"))

    @property
    def _cookies(self) -> HostCookies:
        self._jar = self._jar or HostCookies()
        return self._jar


def _are_related(name: str, other: str) -> bool:
    return name in enclosing_names(other) or other in enclosing_names(name)
