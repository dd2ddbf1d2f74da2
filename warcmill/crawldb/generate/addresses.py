"""Generate's look-ups: each chosen host gets one IP address, since that decides its partition."""

import os
import time
from collections.abc import Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from warcmill.config.settings import Settings
from warcmill.crawldb.generate.candidates import Candidates
from warcmill.crawldb.parquet import read_table, to_rows
from warcmill.crawldb.query import query
from warcmill.crawldb.schemas import HOSTS, LISTED_HOSTS, SCOPE, TEXT
from warcmill.crawldb.update.merges import MergeRule
from warcmill.net.dns import Resolution, Resolver
from warcmill.net.guard import AddressGuard
from warcmill.net.politeness.backoff import FIRST_SUCCESS_RATE
from warcmill.parse.seeds.seed import www_guess
from warcmill.records import Failure
from warcmill.storage import Store
from warcmill.urls import host_key, host_of

_LOOKUP = pa.schema(map(LISTED_HOSTS.schema.field, ("address", "addresses", "addresses_expire", "lookup_failure")))
_SLOWEST_SHARE = 0.1
_STOP_POLL = 3.0


@dataclass(frozen=True)
class LookupLimit:
    """How fast one task may look names up, and for how long."""

    tasks_at_once: int
    seconds: float
    min_names: int  # it may look up these however long they take
    is_ahead: bool  # of a fetch that is running, and so in a hurry
    deadline: float
    stop_key: str  # once this exists, it asks for no further name

    def rate(self, settings: Settings) -> float:
        """Call it in the task. The tasks that share its machine share `dns.rate`."""
        return settings.dns.rate / min(self.tasks_at_once, os.cpu_count() or 1)

    def until_stopped(self, store: Store, names: list[str]) -> Iterator[str]:
        look_at = time.monotonic() + _STOP_POLL
        for name in names:
            if time.monotonic() > look_at:
                if time.time() > self.deadline or store.exists(self.stop_key):
                    return
                look_at = time.monotonic() + _STOP_POLL
            yield name


def with_addresses(candidates: Candidates, hosts: pa.Table, limit: LookupLimit) -> tuple[pa.Table, bool]:
    """The hosts, which come best first, with fresh IP addresses, and whether some had to be left for later."""
    settings, rows = candidates.settings, to_rows(hosts.select(["host", *_LOOKUP.names]))
    stale = [row["host"] for row in rows if (row["addresses_expire"] or 0) <= candidates.now]
    rate = limit.rate(settings)
    most = max(limit.seconds * rate, limit.min_names)
    # A smaller remainder would be too few for a round of its own.
    asked = stale[: int(most)] if len(stale) > most + limit.min_names / 2 else stale
    # The slowest are the first to be asked next time, when they have all that job's time to answer.
    may_leave = int(_SLOWEST_SHARE * len(asked)) if limit.is_ahead or len(asked) < len(stale) else 0
    names = limit.until_stopped(candidates.store, asked)
    with closing(Resolver(settings.dns.servers, settings.dns.timeout)) as resolver:
        answers = resolver.resolve_all(names, _seed_hosts(candidates) if stale else None, rate, may_leave)
        with_www = resolver.resolve_all(limit.until_stopped(candidates.store, _www_guesses(hosts, answers)), None, rate)
    has_www = pa.array([name.removeprefix("www.") for name, answer in with_www.items() if answer.addresses], TEXT)
    hosts = hosts.set_column(hosts.schema.get_field_index("has_www"), "has_www", pc.is_in(hosts["host"], has_www))
    guard, now = candidates.guard, candidates.now
    lookups = pa.Table.from_pylist([_with_address(row, answers.get(row["host"]), guard, now) for row in rows], _LOOKUP)
    for column in _LOOKUP:
        hosts = hosts.set_column(hosts.schema.get_field_index(column.name), column, lookups[column.name])
    left = pa.array([host for host in stale if host not in answers], pa.string())
    return hosts.filter(pc.invert(pc.is_in(hosts["host"], left))), len(asked) < len(stale) or len(left) > may_leave


def _www_guesses(hosts: pa.Table, answers: Mapping[str, Resolution]) -> list[str]:
    """For each seed that is a bare name and has no address or has failed, the name with www."""
    guessed = hosts.filter(pc.field("is_guessed")).select(["host", "last_failure"]).to_pylist()
    return [
        host_of(url)
        for host, failure in map(dict.values, guessed)
        if (failure or (host in answers and answers[host].failure)) and (url := www_guess(f"https://{host}/"))
    ]


def _seed_hosts(candidates: Candidates) -> list[str] | None:
    """A few, to try the name server with. On an intranet it may know these and nothing else."""
    if not candidates.settings.fetch.max_outage:
        return None
    scope = [read_table(candidates.store, bucket.file, ["host_key"]) for bucket in candidates.tables[SCOPE.name][:1]]
    # Reversing a key gives the host back.
    return [host_key(key) for table in scope for key in table["host_key"].unique()[:4].to_pylist()]


def _with_address(row: dict[str, Any], answer: Resolution | None, guard: AddressGuard, now: int) -> dict[str, Any]:
    if answer and answer.failure:
        return {"addresses": [], "lookup_failure": answer.failure.value}
    if answer:
        row |= {"addresses": list(answer.addresses), "addresses_expire": now + round(answer.ttl * 1000)}
    allowed = [address for address in row["addresses"] or () if guard.allows(address)]
    if not allowed:
        return row | {"address": None, "lookup_failure": Failure.PRIVATE_ADDRESS.value}
    return row | {"address": row["address"] if row["address"] in allowed else allowed[0]}


def _set_addresses(_: Settings, old: pa.Table, changes: Mapping[str, pa.Table]) -> pa.Table:
    """Changes nothing else in a host's row. A host that has none gets that of a host which was never asked."""
    sql = """
        WITH new AS (SELECT DISTINCT ON (host_key) * FROM hosts ORDER BY addresses_expire DESC)
        FROM old ANTI JOIN new USING (host_key)
        UNION ALL BY NAME
        SELECT old.* REPLACE (
            new.address AS address, new.addresses AS addresses, new.addresses_expire AS addresses_expire
        )
        FROM old JOIN new USING (host_key)
        UNION ALL BY NAME
        SELECT host, host_key, address, addresses, addresses_expire, updated, [] AS robots,
            updated AS next_request, updated AS earliest_request, $first_success_rate AS success_rate,
            0 AS strikes, 0 AS urls_tried, 0 AS requests, 0 AS pages, 0 AS errors, 0 AS sitemaps, 0 AS sitemap_urls
        FROM new ANTI JOIN old USING (host_key)
    """
    return query(sql, {"first_success_rate": FIRST_SUCCESS_RATE}, old=old, **changes)


ADDRESSES = {HOSTS.name: MergeRule(_set_addresses, (HOSTS,))}
