"""The driver's side of an outage of our own network: waiting for the name server, and giving up in the end."""

import time
from contextlib import closing
from functools import partial

from warcmill.config.settings import Settings
from warcmill.errors import WarcmillError
from warcmill.fetch.outage import PROBE_PERIOD
from warcmill.jobs.driver import Driver
from warcmill.net.dns import Resolver


class DnsOutage:
    """Generate's wait for a name server that does not answer."""

    def __init__(self, driver: Driver, deadline: float | None) -> None:
        self._driver = driver
        self._deadline = deadline and time.monotonic() + deadline - time.time()
        self._waited = 0.0

    def wait(self, hosts: list[str]) -> bool:
        """Returns True when it answers again, and False if the run is stopped or out of time first."""
        settings, watcher = self._driver.crawl.settings, self._driver.watcher
        cause = f"the name server does not answer, for {hosts[0]} or for any other name"
        began = time.monotonic() - self._waited
        watcher.outage(cause)
        while not watcher.stop.wait(min(PROBE_PERIOD, settings.fetch.max_outage)):
            # From a task, since the executors may have another name server than the driver.
            is_back = all(self._driver.engine.map("ask the name server", partial(_answers, settings), [hosts]))
            self._waited = time.monotonic() - began
            if self._waited > settings.fetch.max_outage:
                raise outage_error(settings, cause)
            if is_back:
                watcher.outage(None)
                return True
            if self._deadline and time.monotonic() > self._deadline:
                break
        return False


def outage_error(settings: Settings, cause: str) -> WarcmillError:
    return WarcmillError(
        f"The network has been down for more than {settings.fetch.max_outage:g} s (fetch.max_outage): {cause}. "
        "Nothing is lost and no host was blamed. Check the connection and dns.servers, and run the same command "
        "again. If it is the sites that are all down, add --set fetch.max_outage=0."
    )


def _answers(settings: Settings, hosts: list[str]) -> bool:
    with closing(Resolver(settings.dns.servers, settings.dns.timeout)) as resolver:
        return resolver.is_reachable(hosts)
