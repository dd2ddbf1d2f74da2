"""How long a host is left alone after a response: our back-off, and its own Retry-After.

Each sign of trouble is a strike, and strikes lengthen the pause.
"""

import re
from datetime import UTC
from email.utils import parsedate_to_datetime

from warcmill.records import Block, Exchange, Failure

# A task waits this long, or the host's own delay, for a paused host. A longer pause ends the host's round.
PATIENCE = 20.0
LONGEST_PAUSE = 7 * 86_400.0
# What is expected of a host that has never been asked.
FIRST_SUCCESS_RATE = 0.9

SHORT_STRIKES = 4
_FIRST_LONG_PAUSE = 300.0
_SHORTEST_UNIT = 0.5
_SLOW_ANSWER = 3.0
_MIN_RATE_OF_A_WORKING_HOST = 0.04
_STRIKES_FOR_BROKEN_PAGES = 2
_MIN_RATE_OF_A_FLAKY_HOST = 0.002
_STRIKES_FOR_A_FLAKY_HOST = 9  # a pause of most of a day
_STRIKES = {
    # The whole host is at fault, not one page.
    Failure.REFUSED: 2,
    Failure.UNREACHABLE: 2,
    Failure.TIMEOUT: 2,
    Failure.DNS_FAILED: 2,
    Failure.DNS_NO_SUCH_HOST: SHORT_STRIKES + 1,
    # We are, not the host.
    Failure.CANCELLED: 0,
    Failure.NETWORK_DOWN: 0,
    Failure.STALE_CONNECTION: 0,
    Failure.MALFORMED_HEAD: 0,
    Failure.PRIVATE_ADDRESS: 0,
}


def strikes_after(strikes: int, exchange: Exchange, success_rate: float = 0) -> int:
    """A host's strikes after one more exchange."""
    after = _counted(strikes, exchange)
    # A broken folder on a site that works is no overload. It takes about twenty 500s in a row to lose this credit.
    # The same goes for a part of it that is for subscribers.
    if (
        exchange.status == 500 or exchange.block in (Block.LOGIN, Block.PAYMENT)
    ) and success_rate > _MIN_RATE_OF_A_WORKING_HOST:
        return min(after, max(strikes, _STRIKES_FOR_BROKEN_PAGES))
    # Asked once a week, a flaky host would never be got through. This credit lasts for about a month of daily failures.
    if success_rate > _MIN_RATE_OF_A_FLAKY_HOST:
        return min(after, max(strikes, _STRIKES_FOR_A_FLAKY_HOST))
    return after


def _counted(strikes: int, exchange: Exchange) -> int:
    if exchange.failure:
        added = _STRIKES.get(exchange.failure, 1)
        # Past the short pauses, every failure is one step up the long ones.
        return strikes + min(added, max(1, SHORT_STRIKES + 1 - strikes))
    if exchange.status == 429 or exchange.status >= 500 or exchange.block:
        return strikes + 1
    # One good answer does not prove that the host can take the old pace.
    return min(strikes, SHORT_STRIKES) // 2


def pause_after(delay: float, strikes: int, duration: float, retry_after: float | None) -> float:
    """Seconds from the end of an answer that took `duration` to the next request. Never less than `delay`."""
    pause = retry_after or 0.0
    if strikes > SHORT_STRIKES:
        pause = max(pause, _FIRST_LONG_PAUSE * 4 ** min(strikes - SHORT_STRIKES - 1, 10))
    elif strikes:
        pause = max(pause, max(delay, _SHORTEST_UNIT) * 2**strikes)
    if duration > _SLOW_ANSWER:
        pause = max(pause, min(duration, PATIENCE))
    return max(delay, min(pause, LONGEST_PAUSE))


def success_rate_after(rate: float, succeeded: bool) -> float:
    """A moving average that mostly remembers the last ten requests."""
    return rate + 0.15 * (succeeded - rate)


# The RFC has whole seconds only, but a server that says 1.5 does want us to wait.
_SECONDS = re.compile(r"[0-9]+(\.[0-9]+)?")
_LONGEST_WAIT = float(2**31)


def parse_retry_after(value: str | None, now: float, server_date: str | None = None) -> float | None:
    """The seconds to wait, finite and not negative, or None if the value means nothing.

    A date counts from the response's Date header where that can be read, as the server's clock may be wrong.
    """
    value = (value or "").strip()
    if _SECONDS.fullmatch(value):
        return min(float(value), _LONGEST_WAIT)
    until = _parse_date(value)
    if until is None:
        return None
    server_now = _parse_date(server_date or "")
    return min(max(until - (now if server_now is None else server_now), 0.0), _LONGEST_WAIT)


def _parse_date(value: str) -> float | None:
    try:
        date = parsedate_to_datetime(value)
        # The asctime form names no zone, and means GMT.
        return date.replace(tzinfo=date.tzinfo or UTC).timestamp()
    except (ValueError, OverflowError, IndexError):
        return None
