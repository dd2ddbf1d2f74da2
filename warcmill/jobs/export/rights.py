"""Whether a site now forbids AI training on a page, by its robots.txt and tdmrep.json as they were last read."""

import json
from collections.abc import Sequence
from functools import lru_cache

from warcmill.crawldb.buckets import Bucket, rows_of_hosts
from warcmill.crawldb.crawl import Crawl
from warcmill.crawldb.schemas import HOSTS
from warcmill.jobs.export.selection import split_signals
from warcmill.parse.robots import RobotsRules, parse_robots
from warcmill.parse.robots.directives import Directives
from warcmill.parse.robots.rights import AGAINST_TRAINING, Reservations, TrainingBans, reservation_for
from warcmill.urls import host_key, host_of, origin_of, target_of


class SiteRights:
    """The wishes of some hosts. A page's `signals` have only those of the day when it last changed."""

    def __init__(self, crawl: Crawl, buckets: Sequence[Bucket], hosts: list[str]) -> None:
        columns = ["host_key", "host", "robots", "tdmrep"]
        rows = rows_of_hosts(crawl.store, HOSTS, buckets, list(map(host_key, hosts)), columns)
        self._rows = {row["host"]: row for row in rows.to_pylist()}
        self._agent = crawl.settings.agent
        self._of_origin = lru_cache(maxsize=8)(self._read)

    def forbids_training(self, url: str, signals: str | None) -> bool:
        (rules, bans, reservations), target = self._of_origin(origin_of(url)), target_of(url)
        own = Directives(tdm_reservation=False if "tdm-reservation=0" in split_signals(signals) else None)
        said = own.with_site(
            rules.content_signal(target), rules.content_usage(target), reservation_for(reservations, target)
        )
        return bans.covers(target) or any(map(AGAINST_TRAINING.__contains__, split_signals("; ".join(said.labels()))))

    def _read(self, origin: str) -> tuple[RobotsRules, TrainingBans, Reservations]:
        row = self._rows.get(host_of(f"{origin}/"), {"robots": [], "tdmrep": None})
        body = next((file["body"] for file in row["robots"] if file["origin"] == origin), b"")
        _, reservations = json.loads(row["tdmrep"] or "{}").get(origin.partition("://")[2], (0, []))
        return parse_robots(body, self._agent), TrainingBans(body), reservations
