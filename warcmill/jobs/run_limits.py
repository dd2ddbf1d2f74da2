"""One run of the crawl loop: its limits, and how far it has come."""

import math
import time
from dataclasses import asdict, dataclass

from warcmill import clock
from warcmill.crawldb.crawl import Crawl, read_json, write_json
from warcmill.crawldb.manifest import Manifest

RUN = "control/run.json"
_MIN_LOOKUP_SECONDS = 2.0


@dataclass
class _SavedRun:
    limits: list[float | bool | None]
    rounds_before: int
    pages_before: int
    seconds: float = 0.0
    finished: bool = False


class Run:
    """One run of the loop and its limits. A run that did not end by itself is resumed by the same command."""

    def __init__(self, crawl: Crawl, head: Manifest, started: float, recrawl: bool) -> None:
        self._store, self._settings = crawl.store, crawl.settings
        limits = [self._settings.rounds, self._settings.max_pages, self._settings.max_time, recrawl]
        last = read_json(crawl.store, RUN)
        self.is_resumed = bool(last) and not last["finished"] and last["limits"] == limits
        self._stored = _SavedRun(**last) if self.is_resumed else _SavedRun(limits, head.rounds, head.pages)
        self.last_round_seconds = 0.0
        self._started = clock.steady() - (time.time() - started) - self._stored.seconds

    @property
    def deadline(self) -> float | None:
        """When --max-time runs out, by the system's clock as it is set now."""
        return self._settings.max_time and time.time() + self._settings.max_time - self._seconds()

    def _seconds(self) -> float:
        return clock.steady() - self._started

    def rounds(self, head: Manifest) -> int:
        return head.rounds - self._stored.rounds_before

    def discount_round(self) -> None:
        """One that was cut short is made up for when the run is taken up again."""
        self._stored.rounds_before += 1

    def pages(self, head: Manifest) -> int:
        return head.pages - self._stored.pages_before

    def pages_left(self, head: Manifest) -> int | None:
        return self._settings.max_pages and self._settings.max_pages - self.pages(head)

    @property
    def limits_lookups(self) -> bool:
        """Whether generate may leave hosts for lack of time. A limit on rounds or pages is to be shared by all."""
        return not (self._settings.rounds or self._settings.max_pages)

    def lookup_seconds(self, wanted: float = 0) -> float:
        """How long generate may resolve names. After a long round, a short pause for that costs little."""
        return max(wanted, _MIN_LOOKUP_SECONDS, self.last_round_seconds / 20) if self.limits_lookups else math.inf

    def limit_reached(self, head: Manifest, rounds_under_way: int = 0) -> str | None:
        if self._settings.rounds and self.rounds(head) + rounds_under_way >= self._settings.rounds:
            return "rounds"
        if self.deadline and time.time() >= self.deadline:
            return "max_time"
        return "max_pages" if (left := self.pages_left(head)) is not None and left <= 0 else None

    def save(self, *, finished: bool = False) -> None:
        self._stored.seconds, self._stored.finished = self._seconds(), finished
        write_json(self._store, RUN, asdict(self._stored))
