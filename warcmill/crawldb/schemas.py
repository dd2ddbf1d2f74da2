"""The columns of every stored table. crawldb/README.md gives their meanings."""

from dataclasses import dataclass

import pyarrow as pa

TEXT = pa.string()
TIME = pa.timestamp("ms")  # UTC


@dataclass(frozen=True)
class TableSpec:
    """A table's name, sort order and columns."""

    name: str
    key: tuple[str, ...]  # the sort order; its first column is always host_key
    schema: pa.Schema


def _table(name: str, key: tuple[str, ...], /, **columns: pa.DataType) -> TableSpec:
    return TableSpec(name, key, pa.schema(columns))


_BY_URL = ("host_key", "url")
_CAPTURE = {"capture_file": TEXT, "capture_offset": pa.int64(), "capture_length": pa.int32()}
_VALIDATORS = {"etag": TEXT, "last_modified": TEXT}
_FROM_SEED = {"interval": pa.int32(), "fixed_interval": pa.bool_(), "guessed_scheme": pa.bool_(), "metadata": TEXT}
_POSITION = {"depth": pa.int32(), "chain": pa.int16(), "score": pa.float32(), "tunnel": pa.int16(), "owner": TEXT}
_FOR_TRAPS = {"url_pattern": TEXT, "trap": TEXT, "redirect_target": pa.bool_()}
_HINTS = {"modified": TIME, "interval_hint": pa.int32()}

# The CrawlDB.

URLS = _table(
    "urls",
    _BY_URL,
    url=TEXT,
    host=TEXT,
    domain=TEXT,
    host_key=TEXT,
    state=TEXT,
    excluded_by=TEXT,
    kind=TEXT,  # null for a page; else sitemap, feed or requisite
    **_POSITION,
    rank=pa.float32(),  # PageRank, scaled so that the mean page has 1
    referrer=TEXT,
    first_seen=TIME,
    next_fetch=TIME,
    last_fetch=TIME,
    last_change=TIME,
    checks=pa.int8(),
    retries=pa.int8(),
    outcome=TEXT,
    reason=TEXT,
    status=pa.int16(),
    redirect_to=TEXT,
    request_url=TEXT,
    mime=TEXT,
    language=TEXT,
    signals=TEXT,
    **_VALIDATORS,
    topic=pa.float32(),  # 0 to 1, in a focused crawl
    duplicate_of=TEXT,
    duplicate_kind=TEXT,
    simhash=pa.int64(),
    fingerprint=pa.int64(),
    digest=pa.binary(),
    capture_time=TIME,
    **_CAPTURE,
    **_FROM_SEED,
    **_FOR_TRAPS,
    block=TEXT,
)

ROBOTS_FILE = pa.struct(
    {
        "origin": TEXT,
        "status": pa.int16(),
        "body": pa.binary(),
        "fetched": TIME,
        "expires": TIME,
        "failures": pa.int16(),
        "failure": TEXT,
    }
)

PATTERN = pa.struct(
    {"pattern": TEXT, "requests": pa.int32(), "gain": pa.float32(), "idle": pa.int32(), "weight": pa.float32()}
)
TRAP = pa.struct({"name": TEXT, "evidence": TEXT})

HOSTS = _table(
    "hosts",
    ("host_key",),
    host=TEXT,
    host_key=TEXT,
    address=TEXT,
    addresses=pa.list_(TEXT),
    addresses_expire=TIME,
    robots=pa.list_(ROBOTS_FILE),
    crawl_delay=pa.float64(),
    next_request=TIME,
    earliest_request=TIME,  # since format 2
    strikes=pa.int32(),
    last_failure=TEXT,
    urls_tried=pa.int64(),
    requests=pa.int64(),
    pages=pa.int64(),
    errors=pa.int64(),
    success_rate=pa.float32(),
    sitemaps=pa.int32(),
    sitemap_urls=pa.int64(),
    updated=TIME,
    cookies=TEXT,
    tdmrep=TEXT,
    patterns=pa.list_(PATTERN),
    traps=pa.list_(TRAP),
    trials=TEXT,
)

SCOPE = _table("scope", ("host_key", "kind", "prefix"), host_key=TEXT, kind=TEXT, prefix=TEXT)

DOMAINS = _table(
    "domains",
    ("host_key",),
    domain=TEXT,
    host_key=TEXT,
    **dict.fromkeys(("linking_domains", "hosts", "distinct_pages"), pa.int64()),
    **dict.fromkeys(("linking_hashes", "host_hashes", "page_hashes"), pa.list_(pa.int32())),
)

# What dedup has found of whole hosts and URL patterns. Generate multiplies the score of a URL by the least weight
# among its host's rows whose pattern, an RE2 expression, is found in it.
VERDICTS = _table(
    "verdicts",
    ("host_key", "pattern"),
    host=TEXT,
    host_key=TEXT,
    pattern=TEXT,  # empty for the whole host
    verdict=TEXT,
    weight=pa.float32(),
    detail=TEXT,
)

# Beside each segment.

REQUESTS = _table(
    "requests",
    ("host_key", "started"),
    url=TEXT,
    host=TEXT,
    host_key=TEXT,
    purpose=TEXT,
    address=TEXT,
    started=TIME,
    ended=TIME,
    status=pa.int16(),
    failure=TEXT,
    detail=TEXT,
    bytes=pa.int32(),
    truncated=TEXT,
    mime=TEXT,
    declared_mime=TEXT,
    digest=pa.binary(),
    redirect_to=TEXT,
    **_CAPTURE,
    block=TEXT,
)

OUTCOMES = _table(
    "outcomes",
    _BY_URL,
    url=TEXT,
    host_key=TEXT,
    outcome=TEXT,
    reason=TEXT,
    time=TIME,
    followed=pa.bool_(),
    kind=TEXT,
    seen_before=pa.bool_(),
    **_POSITION,
    status=pa.int16(),
    redirect_to=TEXT,
    request_url=TEXT,
    mime=TEXT,
    **_VALIDATORS,
    digest=pa.binary(),
    **_CAPTURE,
    site_signal=TEXT,
    site_usage=TEXT,
    site_reservation=pa.bool_(),
    block=TEXT,
    trap=TEXT,
)

PAGES = _table(
    "pages",
    _BY_URL,
    url=TEXT,
    host_key=TEXT,
    time=TIME,
    kind=TEXT,
    title=TEXT,
    charset=TEXT,
    language=TEXT,
    languages=TEXT,
    text_length=pa.int32(),
    canonical=TEXT,
    next_page=TEXT,
    signals=TEXT,
    parse_error=TEXT,
    topic=pa.float32(),
    simhash=pa.int64(),
    fingerprint=pa.int64(),
    minhash=pa.binary(),
)

LINKS = _table("links", (), source=TEXT, target=TEXT, anchor=TEXT, kind=TEXT)
# Until a task's links are merged into sightings, each carries the place that it offers its target.
STAGED_LINKS = _table(
    "links",
    (),
    source=TEXT,
    target=TEXT,
    anchor=TEXT,
    kind=TEXT,
    target_kind=TEXT,
    **_POSITION,
    guessed_scheme=pa.bool_(),
    trap=TEXT,
    adds_up=pa.bool_(),
    **_HINTS,
    time=TIME,
)

SIGHTINGS = _table(
    "sightings",
    _BY_URL,
    url=TEXT,
    host=TEXT,
    domain=TEXT,
    host_key=TEXT,
    excluded_by=TEXT,
    kind=TEXT,
    **_POSITION,
    least_score=pa.float32(),
    referrer=TEXT,
    time=TIME,
    **_HINTS,
    **_FROM_SEED,
    **_FOR_TRAPS,
)

# The two files of a fetch list. The hosts of a list are HOSTS rows with what else generate has found.

LISTED_URLS = TableSpec(
    "urls",
    ("host_key",),
    pa.schema(
        [
            *map(
                URLS.schema.field,
                ("host_key", "url", "request_url", "kind", *_POSITION, "guessed_scheme", "last_fetch"),
            ),
            *map(URLS.schema.field, (*_VALIDATORS, "digest", "capture_time", *_CAPTURE, "retries", "reason")),
            URLS.schema.field("redirect_target"),
        ]
    ),
)
LISTED_HOSTS = _table(
    "hosts",
    ("host_key",),
    **dict(zip(HOSTS.schema.names, HOSTS.schema.types, strict=True)),
    lookup_failure=TEXT,
    spare=pa.int64(),
    prefixes=pa.list_(TEXT),  # in scope; null for all of the host
    has_http_seed=pa.bool_(),
    seed_ports=pa.list_(TEXT),  # of the seeds whose credentials it may get; empty text for a scheme's usual port
    has_www=pa.bool_(),  # for a bare name that has failed: it resolves with www
    has_twin=pa.bool_(),  # the name with or without www has served more pages
)

CRAWLDB_TABLES = {spec.name: spec for spec in (URLS, HOSTS, SCOPE, DOMAINS, VERDICTS)}
SEGMENT_TABLES = {spec.name: spec for spec in (REQUESTS, OUTCOMES, PAGES, LINKS, SIGHTINGS, HOSTS, SCOPE, DOMAINS)}
