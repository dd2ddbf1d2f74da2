"""Sites whose owners asked us to stay away. They lie outside the CrawlDB's versions, so no rollback touches them."""

import time
from collections.abc import Container
from urllib.parse import quote, unquote

from warcmill.crawldb.crawl import read_json, write_json
from warcmill.crawldb.parquet import iso_time
from warcmill.storage import Store
from warcmill.urls import is_address

OPTOUTS = "optouts"


def add(store: Store, host: str, note: str) -> None:
    """Opts out a host and all hosts below it."""
    write_json(store, key_of(host), {"host": host, "added": time.time(), "note": note})


def remove(store: Store, host: str) -> bool:
    """Withdraws an opt-out, and returns whether there was one."""
    existed = store.exists(key_of(host))
    store.delete([key_of(host)])
    return existed


def hosts(store: Store) -> frozenset[str]:
    """The hosts that have opted out. It costs one listing and no reads, since every running task asks often."""
    return frozenset(unquote(entry.key.rpartition("/")[2].removesuffix(".json")) for entry in store.list(OPTOUTS))


def entries(store: Store) -> list[dict[str, str]]:
    """Every opt-out, with its date and note."""
    stored = (read_json(store, key_of(host)) for host in sorted(hosts(store)))
    return [entry | {"added": iso_time(entry["added"])} for entry in stored if entry]


def covering(opted_out: Container[str], host: str) -> str | None:
    """The opt-out that holds for `host`: its own, or that of a domain above it."""
    name = host
    while name and name not in opted_out:
        name = "" if is_address(name) else name.partition(".")[2]
    return name or None


def key_of(host: str) -> str:
    """The key of a host's opt-out."""
    return f"{OPTOUTS}/{quote(host, safe='')}.json"
