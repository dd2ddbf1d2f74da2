"""How each stage last ended. `warcmill status`, and so the shell loop, read it."""

import time
from typing import Any

from warcmill.crawldb.crawl import read_json, write_json
from warcmill.storage import Store

REPORTS = "reports"


def save_report(store: Store, stage: str, report: dict[str, Any], version: int) -> None:
    write_json(store, f"{REPORTS}/{stage}.json", report | {"ended": time.time(), "version": version})


def last_report(store: Store, stage: str) -> dict[str, Any] | None:
    return read_json(store, f"{REPORTS}/{stage}.json")


def forget_report(store: Store, stage: str) -> None:
    store.delete([f"{REPORTS}/{stage}.json"])


def last_reports(store: Store) -> dict[str, dict[str, Any]]:
    """By stage, the oldest first."""
    names = [entry.key.rpartition("/")[2] for entry in store.list(REPORTS)]
    stages = [name.removesuffix(".json") for name in names if name.endswith(".json")]
    found = {stage: report for stage in stages if (report := last_report(store, stage))}
    return dict(sorted(found.items(), key=lambda item: item[1]["ended"]))
