"""Downloads the intermediate certificates that servers leave out, once in each task."""

from collections import defaultdict
from collections.abc import Callable

import gevent
from gevent.lock import Semaphore

from warcmill import clock
from warcmill.config.settings import Settings
from warcmill.fetch.host import Host
from warcmill.net.client import HttpClient
from warcmill.net.tls import trusted_certificates
from warcmill.records import NOT_THE_HOSTS_FAULT, Exchange
from warcmill.urls import host_of, resolve

_MAX_DOWNLOADS, _MAX_FOR_A_HOST = 1000, 4
_MAX_BYTES = 50_000


class CertificateFetcher:
    """Completes hosts' chains. `get` makes a request in a host's turn, through the address guard."""

    def __init__(
        self,
        client: HttpClient,
        settings: Settings,
        has_opted_out: Callable[[str], bool],
        get: Callable[[Host, str], Exchange],
    ) -> None:
        self._client = client
        self._settings = settings
        self._has_opted_out = has_opted_out
        self._get = get
        self._downloaded: dict[str, bytes] = {}
        self._downloads: defaultdict[Host, int] = defaultdict(int)
        # Many hosts name one authority's server, which gets its delay like any other.
        self._locks: defaultdict[str, Semaphore] = defaultdict(Semaphore)
        self._next_request: defaultdict[str, float] = defaultdict(float)

    def mend(self, host: Host, failed: Exchange, ca_file: str | None) -> Exchange | bool:
        """After a failed handshake: the download of a certificate, or else whether another try now may succeed."""
        if "local issuer" not in failed.detail and "first certificate" not in failed.detail:
            return False
        from warcmill.net.issuers import complete_chain  # Its library takes 30 ms to load.

        presented = self._client.certificates_of(failed.url, host.address)
        trusted = ca_file or trusted_certificates(self._settings.fetch.local_ca_file)
        while isinstance(found := complete_chain(presented, trusted, self._downloaded), str):
            if len(self._downloaded) >= _MAX_DOWNLOADS or self._downloads[host] >= _MAX_FOR_A_HOST:
                return False
            if exchange := self._download(host, found):
                return exchange
        return found is not None and self._client.check_against(failed.url, found)

    def _download(self, host: Host, written: str) -> Exchange | None:
        if not (url := resolve(written)) or self._has_opted_out(name := host_of(url)):
            self._downloaded[written] = b""
            return None
        with self._locks[name]:
            if written in self._downloaded:
                return None
            gevent.sleep(max(0, self._next_request[name] - clock.now()))
            exchange = self._get(host, url)
            self._next_request[name] = clock.now() + self._settings.delay
            self._downloads[host] += 1
            if exchange.failure not in NOT_THE_HOSTS_FAULT:
                self._downloaded[written] = exchange.body[:_MAX_BYTES] if exchange.status == 200 else b""
            return exchange
