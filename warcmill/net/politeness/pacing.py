"""How much a task keeps under way, and when its round has dragged on long enough."""

import math
from typing import NamedTuple

_SMALLEST_WINDOW = 32
_HUNGRY_BACKLOG, _FULL_BACKLOG = 4, 32
# About as many as a parser gets through, so that a moment's hunger does not let every host in.
_GROWTH_A_SECOND = 1000
_FEW_OF_A_WIDE_LIST = 1 / 8
_MIN_GRACE, _GRACE_SHARE = 1.0, 0.02


class Pace(NamedTuple):
    """The times of a round whose successor is being generated meanwhile, in seconds."""

    spread: float = 0.0  # A wide list starts its hosts over this time, as the next round will come no sooner.
    time_limit: float = math.inf  # shorter than the usual one while other hosts wait for their first round


class Window:
    """A limit on pages in flight or waiting for the parser, which settles where the parser is just kept busy.

    Slow servers need many requests at once. With quick ones, as many would only pile up in memory.
    """

    def __init__(self, most: int) -> None:
        self._most = most
        self._size = float(_SMALLEST_WINDOW)
        self._hungry_since: float | None = None

    def admits(self, now: float, in_flight: int, backlog: int) -> bool:
        """Whether one more request may start. If not, the caller asks again soon."""
        if in_flight >= self._most:
            return False
        if in_flight + backlog < self._size:
            self._hungry_since = None
            return True
        if backlog >= _HUNGRY_BACKLOG:
            self._hungry_since = None
            return False
        if self._hungry_since is not None:
            self._size = min(self._size + (now - self._hungry_since) * _GROWTH_A_SECOND, self._most + _FULL_BACKLOG)
        self._hungry_since = now
        return in_flight + backlog < self._size

    def page_done(self, backlog: int) -> None:
        # By less than the place just freed, so that requests go on starting and the parser never runs dry.
        if backlog > _FULL_BACKLOG:
            self._size = max(_SMALLEST_WINDOW, self._size - 0.25)


class TailWatch:
    """Notices when so few hosts are left that a new round would do more.

    Any list is judged by its rate. A wide one, which began with enough IP addresses to keep the task busy, is also
    judged by how many of them are left, which shows at once.
    """

    def __init__(
        self, now: float, window: float, least_share: float, wide_addresses: int = 0, spread: float = 0.0
    ) -> None:
        """A list that is not wide has 0 `wide_addresses`. One that is may start its hosts over `spread` seconds."""
        self._window = window
        self._least_share = least_share
        self._started = self._opened = now
        self._last_busy = now + spread
        self._done_before = 0
        self._best_rate = 0.0
        self._few = _FEW_OF_A_WIDE_LIST * wide_addresses
        self.is_wide = bool(wide_addresses and least_share)

    def grace(self, now: float) -> float:
        """The seconds for which a list that ends may wait for its last hosts."""
        return max(_MIN_GRACE, _GRACE_SHARE * (now - self._started)) if self.is_wide else math.inf

    def has_few_left(self, now: float, active_addresses: int) -> bool:
        if active_addresses > self._few:
            self._last_busy = max(self._last_busy, now)
        return now - self._last_busy >= self.grace(now)

    def restart(self, now: float, done: int) -> None:
        """Opens a new window, and does not judge the present one."""
        self._opened, self._done_before = now, done

    def is_dragging(self, now: float, done: int) -> bool:
        if now - self._opened < self._window:
            return False
        rate = (done - self._done_before) / (now - self._opened)
        self.restart(now, done)
        self._best_rate = max(self._best_rate, rate)
        return rate < self._least_share * self._best_rate
