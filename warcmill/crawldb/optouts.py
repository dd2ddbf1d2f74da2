"""Sites whose owners asked us to stay away. They lie outside the CrawlDB's versions, so no rollback touches them."""

import time
import uuid
from collections.abc import Container, Iterable
from datetime import UTC, datetime
from typing import Any
from urllib.parse import quote, unquote

from warcmill.crawldb.crawl import URL_OPTOUTS, read_json, write_json
from warcmill.crawldb.parquet import iso_time
from warcmill.storage import NotFound, Store
from warcmill.urls import is_address

OPTOUTS = "optouts"
# Written anew after each change, since reading it costs a twelfth of what a listing does on S3.
_STAMP = "control/optouts-stamp"
# For a change that left no stamp, such as a file that was copied in by hand.
_LOCAL_LISTING_PERIOD, _REMOTE_LISTING_PERIOD = 10.0, 300.0


class Follower:
    """The hosts that have opted out, for a task that must soon learn of a change."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._period = _LOCAL_LISTING_PERIOD if store.local_path("") else _REMOTE_LISTING_PERIOD
        self._stamp, self._listed = self._read_stamp(), time.monotonic()
        self.hosts = hosts(store)

    def refresh(self) -> None:
        stamp = self._read_stamp()
        if stamp != self._stamp or time.monotonic() - self._listed > self._period:
            self.hosts = hosts(self._store)
            self._stamp, self._listed = stamp, time.monotonic()

    def _read_stamp(self) -> bytes:
        try:
            return self._store.read(_STAMP)
        except NotFound:
            return b""


def add(store: Store, host: str, note: str) -> None:
    """Opts out a host and all hosts below it."""
    write_json(store, key_of(host), {"host": host, "added": time.time(), "note": note})
    _stamp(store)


def remove(store: Store, host: str) -> bool:
    """Withdraws an opt-out, and returns whether there was one."""
    existed = store.exists(key_of(host))
    store.delete([key_of(host)])
    _stamp(store)
    return existed


def urls(store: Store) -> dict[str, dict[str, Any]]:
    """The single URLs that have opted out, each with its `added` and `note`. The URL rules keep them out."""
    return read_json(store, URL_OPTOUTS) or {}


def add_urls(store: Store, new: Iterable[str], note: str) -> None:
    """Opts out single URLs, from the next task on."""
    before = urls(store)
    if (after := {url: {"added": time.time(), "note": note} for url in new} | before) != before:
        write_json(store, URL_OPTOUTS, after)


def remove_urls(store: Store, old: Container[str]) -> None:
    """Withdraws the opt-outs of single URLs."""
    write_json(store, URL_OPTOUTS, {url: entry for url, entry in urls(store).items() if url not in old})


def _stamp(store: Store) -> None:
    store.write(_STAMP, uuid.uuid4().hex.encode(), durable=False)


def hosts(store: Store) -> frozenset[str]:
    """The hosts that have opted out. It costs one listing and no reads."""
    return frozenset(unquote(entry.key.rpartition("/")[2].removesuffix(".json")) for entry in store.list(OPTOUTS))


def entries(store: Store) -> list[dict[str, str]]:
    """Every opt-out, with its date and note. The `host` of a single URL's is that URL."""
    stored = [read_json(store, key_of(host)) for host in sorted(hosts(store))]
    stored += ({"host": url, **entry} for url, entry in sorted(urls(store).items()))
    return [entry | {"added": iso_time(entry["added"])} for entry in stored if entry]


def hosts_at(store: Store, moment: datetime) -> frozenset[str]:
    """Those of `hosts` that had opted out by a time, which is in UTC."""
    stored = (read_json(store, key_of(host)) for host in hosts(store))
    seconds = moment.replace(tzinfo=UTC).timestamp()
    return frozenset(entry["host"] for entry in stored if entry and entry["added"] <= seconds)


def covering(opted_out: Container[str], host: str) -> str | None:
    """The opt-out that holds for `host`: its own, or that of a domain above it."""
    name = host
    while name and name not in opted_out:
        name = "" if is_address(name) else name.partition(".")[2]
    return name or None


def key_of(host: str) -> str:
    """The key of a host's opt-out."""
    return f"{OPTOUTS}/{quote(host, safe='')}.json"
