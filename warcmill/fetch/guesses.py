"""What to try for a seed that is a bare name: HTTPS at each of its IP addresses, then HTTP, then the name with www."""

from warcmill.crawldb.states import Outcome
from warcmill.fetch.fetch_item import FetchItem
from warcmill.fetch.host import CONNECT_FAILURES, Host, RobotsFile
from warcmill.fetch.results import Skipped
from warcmill.parse.seeds.seed import www_guess
from warcmill.records import Failure

NO_SERVER = (*CONNECT_FAILURES, Failure.TLS, Failure.DISCONNECTED)


def next_guess(host: Host, item: FetchItem, robots: RobotsFile | None = None) -> Skipped | None:
    """A redirect to the next guess, if the item is a guess and its host has no address or `robots` found no server."""
    if not (item.guessed_scheme and item.is_new):
        return None
    if robots:
        # Each round takes the next IP address.
        has_more = robots.failure in CONNECT_FAILURES and robots.failures <= host.other_addresses
        if robots.failure not in NO_SERVER or has_more:
            return None
        if item.url.startswith("https:"):
            return Skipped(host, item, Outcome.REDIRECT, "no_https", "http" + item.url.removeprefix("https"))
    url = host.has_www and www_guess(item.url)
    return Skipped(host, item, Outcome.REDIRECT, "only_www", url) if url else None
