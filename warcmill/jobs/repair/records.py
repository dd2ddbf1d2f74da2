"""Checks the small JSON files: the settings, the manifests, the stages' reports and the opt-outs."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from warcmill.config.sources import Choices
from warcmill.crawldb import optouts
from warcmill.crawldb.crawl import SETTINGS, SETTINGS_COPY, Crawl, no_crawl_in, read_json
from warcmill.crawldb.manifest import CrawlDb, Manifest, manifest_key
from warcmill.crawldb.stage_reports import REPORTS
from warcmill.jobs.repair.findings import Finding, quarantine
from warcmill.jobs.run_limits import RUN
from warcmill.storage import Store
from warcmill.storage.damage import DamagedFile


@dataclass
class RecordCheck:
    """The state of a crawl's JSON files."""

    versions: list[Manifest]  # those that can be read, the oldest first
    head_is_lost: bool  # a later version than these was committed
    unusable: list[str]  # the files to take away
    unreadable_optouts: list[str]
    findings: list[Finding]

    @property
    def head(self) -> Manifest:
        return self.versions[-1] if self.versions else Manifest()

    def fix(self, crawl: Crawl) -> None:
        quarantine(crawl.store, self.unusable)
        for host in self.unreadable_optouts:
            optouts.add(crawl.store, host, "")
        crawl.save_settings()


def open_damaged(store: Store, given: Choices) -> Crawl:
    """Opens a crawl that `Crawl.open` may refuse, with the copy of its settings if need be."""
    saved = _settings_in(store, SETTINGS) or _settings_in(store, SETTINGS_COPY)
    if saved is None and not store.exists(SETTINGS) and not CrawlDb(store).numbers():
        raise no_crawl_in(store)
    return Crawl.with_saved(store, saved, given)


def check_records(store: Store) -> RecordCheck:
    """Checks a crawl's JSON files, and changes nothing."""
    db = CrawlDb(store)
    numbers = db.numbers()
    check = RecordCheck(list(db.readable(numbers)), False, [], [], [])
    _check_settings(store, check)
    reported = _check_reports(store, check)
    # A lost old manifest costs only the way back to it, and there is nothing to do about that.
    for number in sorted({*numbers, reported} - {0, *(manifest.version for manifest in check.versions)}):
        is_newest = number > check.head.version
        if is_newest or number in numbers:
            action = f"go on from version {check.head.version}" if is_newest else "drop that version"
            problem = "cannot be read as a manifest" if number in numbers else "is missing"
            check.findings.append(Finding(manifest_key(number), problem, action))
            check.unusable.append(manifest_key(number))
            check.head_is_lost |= is_newest
    for host in sorted(optouts.hosts(store)):
        try:
            read_json(store, optouts.key_of(host))
        except DamagedFile as error:
            check.findings.append(Finding.of(error, "keep the opt-out, without its date and note"))
            check.unreadable_optouts.append(host)
    return check


def _settings_in(store: Store, key: str) -> dict[str, Any] | None:
    with suppress(DamagedFile):
        return read_json(store, key)
    return None


def _check_settings(store: Store, check: RecordCheck) -> None:
    if _settings_in(store, SETTINGS) is None:
        action = "restore it from its copy"
        if _settings_in(store, SETTINGS_COPY) is None:
            action = "go back to the defaults, as it has no copy; give your delay, rules and contact again"
        problem = "cannot be read as JSON" if store.exists(SETTINGS) else "is missing"
        check.findings.append(Finding(SETTINGS, problem, action))
        check.unusable.append(SETTINGS)


def _check_reports(store: Store, check: RecordCheck) -> int:
    """Returns the highest version that a stage has reported, which is the only trace of a deleted manifest."""
    highest = 0
    for key in [RUN, *(entry.key for entry in store.list(REPORTS) if entry.key.endswith(".json"))]:
        try:
            version = (read_json(store, key) or {}).get("version", 0)
        except DamagedFile as error:
            check.findings.append(Finding.of(error, "drop it; the next run writes a new one"))
            check.unusable.append(key)
            continue
        highest = max(highest, version)
        if version > check.head.version:
            check.unusable.append(key)
    return highest
