"""The scope table: what the seeds have brought into each scope, and where their credentials may go."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from warcmill.config.settings import Settings
from warcmill.crawldb.buckets import Bucket, rows_of_hosts
from warcmill.crawldb.parquet import conform
from warcmill.crawldb.schemas import SCOPE, TEXT, URLS
from warcmill.crawldb.update.sightings import with_host_columns
from warcmill.records import UrlKind
from warcmill.storage import Store
from warcmill.urls import host_key, port_of, registered_domain, www_twin
from warcmill.urls.scoping import is_within, reach_of

# Besides these, a row's kind is a value of --scope. A redirect's target has neither.
SEED, HTTP_SEED = "seed", "http_seed"
# What `scope_of` reads.
SEED_COLUMNS = ["url", "host", "domain", "depth", "excluded_by", "owner", "referrer", "guessed_scheme"]
WHOLE_HOST = frozenset([""])


def scope_of(rows: pa.Table) -> pa.Table:
    """What the seeds among `rows` bring into scope. A redirect keeps its depth, so a seed's target is one too."""
    seeds = rows.select(SEED_COLUMNS).filter((pc.field("depth") == 0) & pc.field("excluded_by").is_null())
    entries = {entry for seed in seeds.to_pylist() for entry in _entries(seed)}
    return pa.table(list(zip(*entries, strict=True)), schema=SCOPE.schema) if entries else SCOPE.schema.empty_table()


def scope_of_origins(origins: Iterable[str]) -> pa.Table:
    """What these origins would bring into scope as seeds."""
    urls = pa.array([f"{origin}/" for origin in sorted(origins)], TEXT)
    return scope_of(conform(with_host_columns(pa.table({"url": urls, "depth": [0] * len(urls)})), URLS.schema))


def _entries(row: dict[str, Any]) -> Iterator[tuple[str, str, str | None]]:
    host, domain, referrer = host_key(row["host"]), host_key(row["domain"]), row["referrer"]
    # A URL that a sitemap listed before it became a seed's target has a domain for its owner.
    seed = row["owner"] if "://" in (row["owner"] or "") else referrer
    folder, own = reach_of(row["url"], seed, referrer)
    yield host, "prefix", folder
    yield host, "host", own or None
    yield (domain, "domain", None) if own is None else (host, "domain", own)
    if seed is None:
        # On a platform, the domain's other hosts are strangers'.
        yield domain if own is None else host, SEED, port_of(row["url"])
        if row["url"].startswith("http:") and not row["guessed_scheme"]:
            yield host, HTTP_SEED, None


class Scope:
    """The scope of some hosts, from their rows and their domains' rows of the table."""

    def __init__(self, settings: Settings, rows: pa.Table) -> None:
        self._kind = settings.scope
        self._whole: set[tuple[str, str]] = set()
        self._prefixes: defaultdict[str, set[str]] = defaultdict(set)
        self._seed_ports: defaultdict[str, set[str]] = defaultdict(set)
        rows = rows.filter(pc.field("kind").isin([self._kind, SEED, HTTP_SEED]))
        for key, kind, prefix in zip(*rows.select(SCOPE.schema.names).to_pydict().values(), strict=True):
            if kind == SEED:
                self._seed_ports[key].add(prefix or "")
            elif prefix is None:
                self._whole.add((key, kind))
            else:
                self._prefixes[key].add(prefix)

    @classmethod
    def read(
        cls, store: Store, settings: Settings, tables: Mapping[str, Sequence[Bucket]], hosts: Iterable[str]
    ) -> "Scope":
        if settings.scope == "any" and not settings.has_credentials:
            return cls(settings, SCOPE.schema.empty_table())
        names = {name for host in hosts for name in (host, registered_domain(host), www_twin(host)) if name}
        return cls(settings, rows_of_hosts(store, SCOPE, tables[SCOPE.name], list(map(host_key, names))))

    def prefixes(self, host: str) -> Collection[str]:
        """The parts of a host that are in scope: none, WHOLE_HOST or some folders."""
        if self._kind == "any":
            return WHOLE_HOST
        prefixes = self._prefixes.get(host_key(host), ())
        name = registered_domain(host) if self._kind == "domain" else host
        return WHOLE_HOST if "" in prefixes or (host_key(name), self._kind) in self._whole else prefixes

    def seed_ports(self, host: str) -> list[str]:
        """The ports of the seeds whose site the host belongs to. There are none if it belongs to no seed's."""
        names = host, registered_domain(host)
        return sorted({port for name in names for port in self._seed_ports.get(host_key(name), ())})

    def has_http_seed(self, host: str) -> bool:
        """Whether a seed on this host, with or without www, was written with http://."""
        return any((host_key(name), HTTP_SEED) in self._whole for name in (host, www_twin(host)) if name)


def is_in_scope(settings: Settings, prefixes: Collection[str], url: str, kind: str | None) -> bool:
    """Whether a URL is in scope, given its host's prefixes. The sitemaps of a folder usually lie above it."""
    if "" in prefixes or not prefixes:
        return bool(prefixes)
    return is_within(url, prefixes) or (kind == UrlKind.SITEMAP and settings.scope == "prefix")
