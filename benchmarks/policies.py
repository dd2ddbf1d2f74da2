"""The recrawl schedule and the prediction of success, each against the plain policy at an equal budget.

Time and the web are simulated. The policies are the real ones: updatedb's query, generate's choice and the back-off.
"""

import argparse
import tempfile
from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from benchmarks.report import Row, add_common_options, publish
from warcmill.config import sources
from warcmill.config.settings import DAY, Settings
from warcmill.crawldb.buckets import Bucket
from warcmill.crawldb.generate.candidates import Candidates
from warcmill.crawldb.parquet import conform, with_plain_times, write_table
from warcmill.crawldb.schemas import HOSTS, LISTED_HOSTS, OUTCOMES, PAGES, SIGHTINGS, URLS, TableSpec
from warcmill.crawldb.update.merges import apply_to_urls
from warcmill.crawldb.update.sightings import with_host_columns
from warcmill.fetch.host import Host
from warcmill.net.politeness.backoff import success_rate_after
from warcmill.records import Exchange, Failure
from warcmill.storage import Store, open_store

HOUR = 3600
START = 1_800_000_000


def updated(settings: Settings, urls: pa.Table, **changes: pa.Table) -> pa.Table:
    specs = (SIGHTINGS, OUTCOMES, PAGES)
    tables = {spec.name: conform(changes.get(spec.name, pa.table({})), spec.schema) for spec in specs}
    return apply_to_urls(settings, urls, tables).sort_by([("host_key", "ascending"), ("url", "ascending")])


def seeded(settings: Settings, urls: list[str], scores: np.ndarray) -> pa.Table:
    constants = {name: [value] * len(urls) for name, value in {"depth": 0, "chain": 0, "time": START * 1000}.items()}
    seeds = with_host_columns(pa.table({"url": urls, "least_score": scores, **constants}))
    return updated(settings, URLS.schema.empty_table(), sightings=seeds)


def times(urls: pa.Table, column: str) -> np.ndarray:
    return with_plain_times(urls.select([column]))[column].fill_null(START * 1000).to_numpy() / 1000


def recrawl(choices: dict[str, Any], pages: int, days: int, period: int) -> Row:
    """A crawl runs every `period` seconds and fetches what is due. Pages change as Poisson processes."""
    settings, rng = sources.build(choices), np.random.default_rng(1)
    rates = 1 / np.exp(rng.uniform(np.log(HOUR), np.log(365 * DAY), pages))
    urls = seeded(settings, [f"http://site.test/{number:06d}" for number in range(pages)], np.ones(pages))
    versions, fetches, caught, longest = np.zeros(pages, np.int64), 0, 0, 0.0
    for now in range(START, START + days * DAY, period):
        waited, due = now - times(urls, "last_fetch"), np.flatnonzero(times(urls, "next_fetch") <= now)
        longest = max(longest, waited.max())
        if len(due):
            changed = rng.random(len(due)) < -np.expm1(-rates[due] * waited[due])
            versions[due] += changed
            fetches, caught = fetches + len(due), caught + int(changed.sum())
            outcomes = {
                "url": urls["url"].take(due),
                "outcome": np.where(changed | (now == START), "success", "not_modified"),
                "time": np.full(len(due), now * 1000),
                "digest": versions[due].astype(str),
            }
            urls = updated(settings, urls, outcomes=pa.table(outcomes))
    return {
        "fetches": fetches,
        "changes caught": caught,
        "for each fetch": caught / fetches,
        "longest wait, days": longest / DAY,
    }


def compare_schedules(pages: int, days: int, period: int) -> list[Row]:
    adaptive = recrawl({}, pages, days, period)
    # Rounded down to whole periods, since a page is fetched only when a crawl runs. That gives the fixed schedule
    # more fetches and so fewer changes for each; rounding up errs the other way. Both are shown.
    periods = max(1, int(pages * days * DAY / adaptive["fetches"] / period))
    rows = [{"schedule": "adaptive", **adaptive}]
    for interval in periods * period, (periods + 1) * period:
        fixed = recrawl({"recrawl.adaptive": False, "recrawl.interval": interval}, pages, days, period)
        ratio = adaptive["for each fetch"] / fixed["for each fetch"]
        rows.append({"schedule": f"every {interval / HOUR:.0f} h", **fixed, "adaptive's gain": ratio})
    return rows


class UnsteadyWeb:
    """Half of the hosts are sound, three tenths flaky and a fifth dead. Half of the dead ones come back midway."""

    def __init__(self, hosts: int, days: int, seed: int) -> None:
        self._rng = np.random.default_rng(seed)
        self.names = [f"host{number:04d}.test" for number in range(hosts)]
        kinds = np.resize(["sound"] * 5 + ["flaky"] * 3 + ["dead", "recovers"], hosts)
        self.kinds = dict(zip(self.names, self._rng.permutation(kinds), strict=True))
        self._failing = {n: self._rng.uniform(0.3, 0.7) if k == "flaky" else 0.01 for n, k in self.kinds.items()}
        self.recovery = START + days // 2 * DAY

    def ask(self, host: str, now: float) -> Exchange:
        kind = self.kinds[host]
        if kind == "dead" or (kind == "recovers" and now < self.recovery):
            return Exchange("", "", now, now, Failure.REFUSED)
        return Exchange("", "", now, now, status=503 if self._rng.random() < self._failing[host] else 200)


def fetch_from(web: UnsteadyWeb, host: Host, urls: list[str], now: float) -> list[dict[str, Any]]:
    """As a task does: until the URLs are done, or the host's pause is longer than a task waits."""
    outcomes = []
    for url in urls:
        exchange = web.ask(host.name, now)
        host.rest_after(exchange)
        host.pages += exchange.status == 200
        host.success_rate = success_rate_after(host.success_rate, exchange.status == 200)
        outcomes.append(
            {"url": url, "outcome": "success" if exchange.status == 200 else "retry", "time": int(now) * 1000}
        )
        if host.is_paused(now):
            break
        now = host.next_request
    return outcomes


def as_buckets(store: Store, spec: TableSpec, table: pa.Table) -> list[Bucket]:
    return [Bucket((), spec.name, len(table), write_table(store, spec.name, table), due=0)]


def crawl_daily(predict: bool, hosts: int, days: int, seed: int, folder: Path) -> Row:
    """50 pages a host, all due weekly, and a budget for three a host each day: more is always due than fits."""
    settings = sources.build(
        {"generate.predict": predict, "scope": "any", "recrawl.interval": "7d", "recrawl.adaptive": False}
    )
    web, store = UnsteadyWeb(hosts, days, seed), open_store(str(folder))
    names = [f"http://{host}/{number:02d}" for host in web.names for number in range(50)]
    urls = seeded(settings, names, np.random.default_rng(3).lognormal(0, 0.5, len(names)))
    blank = dict.fromkeys(LISTED_HOSTS.schema.names) | {"addresses": ["192.0.2.1"]}
    states = {name: Host(blank | {"host": name, "host_key": f"test.{name[:-5]}"}, settings) for name in web.names}
    rows = {name: host.row(START) for name, host in states.items()}
    counts: Counter[str] = Counter()
    longest, back = 0.0, set()
    candidates = Candidates(store, settings, 0, {}, frozenset(), [])
    for now in range(START, START + days * DAY, DAY):
        tables = {
            "hosts": as_buckets(store, HOSTS, pa.Table.from_pylist(list(rows.values()), HOSTS.schema)),
            "verdicts": [],
        }
        due, _ = replace(candidates, now=now * 1000, tables=tables).due_urls(as_buckets(store, URLS, urls))
        assert due
        listed = defaultdict(list)
        for position in due.sort_by([("claim", "descending"), ("place", "ascending")])["position"][
            : 3 * hosts
        ].to_pylist():
            listed[web.names[position // 50]].append(names[position])
        outcomes = [outcome for name, own in listed.items() for outcome in fetch_from(web, states[name], own, now)]
        rows |= {name: states[name].row(now) for name in listed}
        urls = updated(settings, urls, outcomes=pa.Table.from_pylist(outcomes))
        counts.update(outcome["outcome"] for outcome in outcomes)
        back |= {o["url"].split("/")[2] for o in outcomes if o["outcome"] == "success"}
        asked = times(urls, "last_fetch")
        is_live = np.repeat([web.kinds[name] in ("sound", "flaky") for name in web.names], 50)
        longest = max(longest, now - asked[is_live].min())
    recovering = [name for name, kind in web.kinds.items() if kind == "recovers"]
    return {
        "policy": "prediction" if predict else "back-off alone",
        "fetches": counts.total(),
        "failed": counts["retry"],
        "longest wait of a live page, days": longest / DAY,
        "recovered hosts crawled again": f"{len(back.intersection(recovering))} of {len(recovering)}",
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["schedule", "prediction"])
    parser.add_argument("--days", type=int, default=240)
    parser.add_argument("--seed", type=int, default=2, help="of the web with dead and flaky hosts")
    add_common_options(parser)
    args = parser.parse_args()
    if args.only != "prediction":
        publish(args, "Recrawl schedules", compare_schedules(500, args.days, 4 * HOUR))
    if args.only != "schedule":
        with tempfile.TemporaryDirectory() as folder:
            rows = [crawl_daily(predict, 100, args.days, args.seed, Path(folder)) for predict in (False, True)]
        publish(args, "Dead and flaky hosts", rows)


if __name__ == "__main__":
    main()
