"""Which URLs of one host range are due, and in what order."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from warcmill.config.settings import DAY, Settings
from warcmill.crawldb import optouts, sharing
from warcmill.crawldb.buckets import Bucket, rows_of_hosts
from warcmill.crawldb.generate.bounds import bound_values, with_bounds
from warcmill.crawldb.generate.domain_budgets import within_domain_budgets
from warcmill.crawldb.generate.quotas import Histogram, grades
from warcmill.crawldb.parquet import iso_time, read_columns, read_table, with_plain_times
from warcmill.crawldb.query import query, sql_file
from warcmill.crawldb.schemas import HOSTS, TEXT, URLS, VERDICTS
from warcmill.crawldb.scope import Scope, is_in_scope
from warcmill.crawldb.sites import sites_among
from warcmill.crawldb.states import is_untried
from warcmill.crawldb.update.intervals import interval_values
from warcmill.net.guard import AddressGuard
from warcmill.net.politeness.backoff import FIRST_SUCCESS_RATE, PATIENCE, SHORT_STRIKES
from warcmill.records import Failure, UrlKind
from warcmill.storage import Store

# A run waits for what falls due within this many seconds.
HORIZON = 60
# A continuous crawl looks further ahead, since it has to look again after that time.
CONTINUOUS_HORIZON = 900
# Sizes the lists of a crawl that has no delay.
QUICKEST_REQUEST = 0.002
# A domain's best hosts, which compete with other domains' on equal terms.
EQUAL_HOSTS = 10
HOSTS_IN_DOMAIN_BUDGET = 20
_SUCCESS_HALF_LIFE = 14 * DAY

_FACTORS = ["success", "novelty", "lateness", "urgency", "luck"]
_NAMES = ["host_key", "host", "domain"]
_COLUMNS = [*_NAMES, "state", "excluded_by", "kind", "depth", "score", "tunnel", "rank", "next_fetch", "last_fetch"]
_COLUMNS += ["first_seen", "interval", "retries", "duplicate_kind", "url_pattern", "trap"]
_HOST_COLUMNS = ["host_key", "addresses", "addresses_expire", "robots", "crawl_delay", "next_request", "urls_tried"]
_HOST_COLUMNS += ["strikes", "last_failure", "success_rate", "updated", "address", "patterns", "traps"]

# A URL that has not been fetched has no language, so all of a host's count under its commonest one.
_QUOTA_GROUPS = """
    SELECT host_id, array_to_string(list_sort(list_intersect(
        ['tld:' || split_part(any_value(host_key), '.', 1), 'language:' || mode(language)], $quotas
    )), ' ') AS quota_group
    FROM urls GROUP BY host_id
"""
# `sharing.level` for each URL, as if those before it in its pattern had been fetched. A revisit waits behind none.
_WITH_LEVELS = """
    SELECT * REPLACE (coalesce(level, min(level) OVER (PARTITION BY host_id), 0) AS level) FROM (
        SELECT *, if(weight IS NULL, NULL, floor(log2(greatest(1, (
            spent + row_number() OVER (PARTITION BY host_id, pattern_id ORDER BY priority DESC, depth, position)
        ) / weight / $free_requests * 2 - 1e-9)))) AS level
        FROM urls
    )
"""
_WITHIN_ADDRESS_BUDGETS = """
    SELECT urls.* FROM urls JOIN (SELECT DISTINCT * FROM hosts) USING (host_id) LEFT JOIN limits USING (address)
    QUALIFY address IS NULL
        OR row_number() OVER (PARTITION BY address ORDER BY place, claim DESC, host_id) <= coalesce(most, $budget)
"""


def as_next_due(milliseconds: int | None) -> str | None:
    """A time in milliseconds as the `next_due` of generate's report, in ISO 8601."""
    return iso_time(milliseconds / 1000) if milliseconds else None


def next_due_of(report: Mapping[str, Any]) -> float:
    """The `next_due` of generate's report in seconds since 1970, or infinity if it has none."""
    return datetime.fromisoformat(report["next_due"]).timestamp() if report["next_due"] else math.inf


@dataclass(frozen=True)
class Candidates:
    """Finds and ranks the URLs that are due at `now`, in one version of the CrawlDB."""

    store: Store
    settings: Settings
    now: int  # milliseconds, as are all times here
    tables: dict[str, list[Bucket]]  # all but urls
    opted_out: frozenset[str]
    pending_hosts: list[Bucket]  # those of the segments that are not applied yet
    requisites_only: bool = False
    address_limits: Mapping[str, int] = field(default_factory=dict)  # in URLs, where that is below the usual budget

    @property
    def guard(self) -> AddressGuard:
        return AddressGuard(self.settings.allow_private, self.settings.allow_ranges)

    def with_address_limits(self, limits: Mapping[str, int]) -> "Candidates":
        return replace(self, address_limits={**self.address_limits, **limits})

    def may_hold_due(self, bucket: Bucket) -> bool:
        return bucket.due is not None and (self.settings.continuous or bucket.due <= self.now + HORIZON * 1000)

    def due_urls(self, buckets: Sequence[Bucket]) -> tuple[pa.Table | None, int | None]:
        """The URLs within their budgets, and when the first of those that are not yet due will be.

        Ranking is far quicker on numbers, so a URL is known here by its `position` in the range, and a host by an id.
        """
        best: pa.Table | None = None
        later, addresses = [], []
        for bucket, rows in self._numbered_rows(buckets):
            waiting = within_domain_budgets(self.store, self.settings, self.tables, self.opted_out, self._waiting(rows))
            if not len(waiting):
                continue
            scope = self.scope_of(waiting["host"].unique().to_pylist())
            waiting = self._within_prefixes(bucket, rows, waiting, scope)
            allowances = self._allowances(waiting, scope)
            addresses.append(allowances.select(["host_id", "address"]))
            waiting = waiting.append_column("url", self._urls_if_needed(bucket, rows, waiting, allowances))
            timed = self._timed(waiting.drop_columns(_NAMES), allowances).drop_columns(_FACTORS)
            is_due = pc.less_equal(timed["due"], self.now)
            later.append(pc.min(timed["due"].filter(pc.invert(is_due))).as_py())
            due = self._with_quota_groups(timed.filter(is_due), rows)
            # Ranked again with each bucket, so that a host of any size costs one bucket of memory.
            pool = pa.concat_tables([due, best.select(due.column_names)]) if best else due
            best = query(sql_file("generate/best_urls"), self.values, urls=self._with_levels(pool))
        best = best and self._within_address_budgets(best, pa.concat_tables(addresses))
        return best or None, min(filter(None, later), default=None)

    def priority_of(self, row: pa.Table) -> dict[str, float] | None:
        """One row of urls: its priority and the factors of that, or None if generate would not consider it."""
        row = row.append_column("position", [[0]]).append_column("host_id", [[0]])
        timed = self._timed(row, self._allowances(row, self.scope_of(row["host"].to_pylist())))
        return next(iter(timed.select(["priority", "importance", *_FACTORS]).to_pylist()), None)

    def scope_of(self, hosts: Iterable[str]) -> Scope:
        return Scope.read(self.store, self.settings, self.tables, hosts)

    def histogram(self, buckets: Sequence[Bucket]) -> tuple[Histogram, int | None]:
        urls, next_due = self.due_urls(buckets)
        if urls is None:
            return {}, next_due
        cells = pa.table({"grade": grades(urls["claim"].to_numpy()), "group": urls["quota_group"]})
        counted = cells.group_by(["grade", "group"], use_threads=False).aggregate([([], "count_all")]).to_pylist()
        return {(cell["grade"], cell["group"]): cell["count_all"] for cell in counted}, next_due

    @cached_property
    def values(self) -> dict[str, Any]:
        """The $parameters of generate's queries."""
        settings, generate = self.settings, self.settings.generate
        host_budget = generate.max_per_host or settings.round_seconds / max(settings.delay, QUICKEST_REQUEST)
        return {
            **interval_values(settings),
            **bound_values(settings),
            "now": self.now,
            "segments": settings.segments,
            "predict": generate.predict,
            "sampling": generate.sampling,
            "seed": generate.sampling_seed or settings.collection,
            "delay": float(settings.delay),
            "time_limit": float(settings.round_seconds),
            "max_crawl_delay": float(settings.fetch.max_crawl_delay),
            "max_per_host": generate.max_per_host,
            "domain_budget": generate.max_per_domain or HOSTS_IN_DOMAIN_BUDGET * max(1, int(host_budget)),
            "equal_hosts": EQUAL_HOSTS,
            "max_pages_per_host": settings.traps.max_pages_per_host,
            "short_strikes": SHORT_STRIKES,
            "patience": PATIENCE,
            "quickest_request": QUICKEST_REQUEST,
            "first_success_rate": FIRST_SUCCESS_RATE,
            "half_life": _SUCCESS_HALF_LIFE * 1000,
            "quotas": list(generate.quotas),
            "learn": settings.traps.learn,
            "shares": settings.shares_by_pattern,
            "free_requests": sharing.FREE_REQUESTS,
            "first_weight": sharing.weight_of(sharing.FIRST_YIELD, 0),
            "parameter_factor": sharing.PARAMETER_FACTOR,
        }

    def _within_address_budgets(self, urls: pa.Table, addresses: pa.Table) -> pa.Table:
        """A host counts under the IP address that it last had, as only the chosen ones are looked up again."""
        budget = self.settings.address_budget * self.settings.segments
        if len(urls) <= budget and not self.address_limits:
            return urls
        limits = {"address": pa.array(self.address_limits.keys(), TEXT)}
        limits["most"] = pa.array(self.address_limits.values(), pa.int64())
        return query(_WITHIN_ADDRESS_BUDGETS, {"budget": budget}, urls=urls, hosts=addresses, limits=pa.table(limits))

    def _with_levels(self, urls: pa.Table) -> pa.Table:
        """Few hosts of a wide crawl have patterns, and ranking within them is a further sort."""
        urls = urls.drop_columns("level") if "level" in urls.column_names else urls
        if urls["weight"].null_count == len(urls):
            return urls.append_column("level", pa.repeat(0.0, len(urls)))
        return query(_WITH_LEVELS, self.values, urls=urls)

    def _within_prefixes(self, bucket: Bucket, rows: pa.Table, waiting: pa.Table, scope: Scope) -> pa.Table:
        """Drops the URLs that lie outside the scope, on hosts of which only a part is in it."""
        prefixes = {host: scope.prefixes(host) for host in waiting["host"].unique().to_pylist()}
        partial = pa.array([host for host, own in prefixes.items() if own and "" not in own], TEXT)
        if not len(partial):
            return waiting
        doubtful = waiting.filter(pc.is_in(waiting["host"], partial))
        columns = (doubtful[name].to_pylist() for name in ("position", "host", "kind"))
        outside = [
            position
            for url, position, host, kind in zip(self._urls(bucket, rows, doubtful).to_pylist(), *columns, strict=True)
            if not is_in_scope(self.settings, prefixes[host], url, kind)
            and not (kind == UrlKind.REQUISITE and self.settings.fetches_requisites)
        ]
        return waiting.filter(pc.invert(pc.is_in(waiting["position"], pa.array(outside, pa.int64()))))

    def _timed(self, urls: pa.Table, allowances: pa.Table) -> pa.Table:
        return query(with_bounds(sql_file("generate/due_urls")), self.values, urls=urls, allowances=allowances)

    def _numbered_rows(self, buckets: Sequence[Bucket]) -> Iterator[tuple[Bucket, pa.Table]]:
        columns = [*_COLUMNS, "language"] if self.settings.generate.quotas else _COLUMNS
        position, host_id, last_host = 0, -1, None
        for bucket in buckets:
            if self.may_hold_due(bucket):
                rows = with_plain_times(read_columns(self.store, bucket.file, URLS.schema, columns))
                keys = rows["host_key"]
                starts = np.append(keys[0].as_py() != last_host, pc.not_equal(keys[1:], keys[:-1]))
                host_ids = host_id + np.cumsum(starts, dtype=np.int64)
                host_id, last_host = host_ids[-1], keys[-1].as_py()
                rows = rows.append_column("position", pa.array(np.arange(position, position + len(rows))))
                yield bucket, rows.append_column("host_id", pa.array(host_ids))
            position += bucket.rows

    def _urls_if_needed(self, bucket: Bucket, rows: pa.Table, waiting: pa.Table, allowances: pa.Table) -> pa.Array:
        by_url = (pc.max(pc.list_value_length(allowances[name])).as_py() for name in ("verdicts", "deferred"))
        if not (self.settings.generate.sampling or any(by_url)):
            return pa.nulls(len(waiting), TEXT)
        return self._urls(bucket, rows, waiting)

    def _urls(self, bucket: Bucket, rows: pa.Table, waiting: pa.Table) -> pa.Array:
        return read_table(self.store, bucket.file, ["url"])["url"].take(
            pc.subtract(waiting["position"], rows["position"][0])
        )

    def _waiting(self, rows: pa.Table) -> pa.Table:
        if self.requisites_only:
            rows = rows.filter(pc.field("kind") == UrlKind.REQUISITE.value)
        if self.settings.continuous:
            rows = rows.set_column(rows.schema.get_field_index("next_fetch"), "next_fetch", self._with_polls(rows))
        next_fetch = pc.if_else(is_untried(rows), pc.min_element_wise(rows["next_fetch"], self.now), rows["next_fetch"])
        rows = rows.set_column(rows.schema.get_field_index("next_fetch"), "next_fetch", next_fetch)
        horizon = CONTINUOUS_HORIZON if self.settings.continuous else HORIZON
        return rows.filter(pc.field("excluded_by").is_null() & (pc.field("next_fetch") <= self.now + horizon * 1000))

    def _with_polls(self, rows: pa.Table) -> pa.Array:
        """Hubs are the seeds, and the pages that have changed on every fetch."""
        sql = """
            SELECT if(
                state = 'fetched' AND retries = 0 AND (kind = $feed OR depth = 0 OR "interval" <= $min_interval),
                least(next_fetch, last_fetch + $poll), next_fetch
            ) AS next_fetch FROM urls
        """
        values = self.values | {"feed": UrlKind.FEED.value, "poll": round(self.settings.recrawl.poll * 1000)}
        return query(sql, values, urls=rows)["next_fetch"]

    def _with_quota_groups(self, urls: pa.Table, bucket: pa.Table) -> pa.Table:
        if not self.settings.generate.quotas:
            return urls.append_column("quota_group", pa.repeat("", len(urls)))
        groups = query(_QUOTA_GROUPS, self.values, urls=bucket)
        of_url = groups["quota_group"].take(pc.index_in(urls["host_id"], groups["host_id"]))
        return urls.append_column("quota_group", of_url.fill_null(""))

    def _allowances(self, urls: pa.Table, scope: Scope) -> pa.Table:
        waiting = self._open_hosts(
            urls.select(["host_id", *_NAMES]).take(np.unique(urls["host_id"], return_index=True)[1]), scope
        )
        keys = waiting["host_key"].to_pylist()
        hosts = rows_of_hosts(self.store, HOSTS, self.tables[HOSTS.name], keys, _HOST_COLUMNS)
        verdicts = rows_of_hosts(self.store, VERDICTS, self.tables[VERDICTS.name], keys)
        tables = {"waiting": waiting, "hosts": hosts, "verdicts": verdicts, "private_hosts": self._private_hosts(hosts)}
        return query(
            sql_file("generate/host_allowances"), self.values, sites=sites_among(self.settings, waiting), **tables
        )

    def _open_hosts(self, hosts: pa.Table, scope: Scope) -> pa.Table:
        """Those that have not opted out and are in no pending segment, each with whether it is `in_scope`."""
        in_scope = pa.array([bool(scope.prefixes(host)) for host in hosts["host"].to_pylist()], pa.bool_())
        hosts = hosts.append_column("in_scope", in_scope)
        if not self.settings.fetches_requisites:
            hosts = hosts.filter(in_scope)
        if self.opted_out:
            welcome = [not optouts.covering(self.opted_out, host) for host in hosts["host"].to_pylist()]
            hosts = hosts.filter(pa.array(welcome, pa.bool_()))
        if self.pending_hosts:
            pending = rows_of_hosts(self.store, HOSTS, self.pending_hosts, hosts["host_key"].to_pylist(), ["host_key"])
            hosts = hosts.filter(pc.invert(pc.is_in(hosts["host_key"], pending["host_key"])))
        return hosts

    def _private_hosts(self, hosts: pa.Table) -> pa.Table:
        """Judged again by today's guard, so that --allow-private takes effect at once."""
        guard = self.guard
        once = hosts.filter(pc.field("last_failure") == Failure.PRIVATE_ADDRESS.value)
        still = [not any(map(guard.allows, addresses)) for addresses in once["addresses"].to_pylist()]
        return once.select(["host_key"]).filter(pa.array(still, pa.bool_()))
