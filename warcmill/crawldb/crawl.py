"""An opened crawl: its store, and the settings that hold for this run. Every task gets a copy."""

import json
import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from warcmill.config import sources, url_policy
from warcmill.config.plugins import load_plugin
from warcmill.config.settings import Settings
from warcmill.config.sources import Choices
from warcmill.crawldb.manifest import CrawlDb
from warcmill.errors import UsageError
from warcmill.net.access import SiteAccess
from warcmill.net.proxy import parse_proxy
from warcmill.parse.scoring import build_scorer
from warcmill.storage import NotFound, Store, open_store
from warcmill.storage.damage import MissingFile, reading
from warcmill.storage.store import probe
from warcmill.textfiles import on_this_machine, read_text_file
from warcmill.urls import UrlRules

SETTINGS = "settings.json"
# Nothing else tells what delay and rules a crawl had, so `db repair` needs a second copy.
SETTINGS_COPY = "control/settings.json"
URL_OPTOUTS = "optouts.json"  # Single URLs. Each host has a file of its own; see `optouts`.


@dataclass(frozen=True)
class Crawl:
    """A crawl's store, with its settings and the text of the files that they name."""

    store: Store
    settings: Settings
    choices: Choices
    rule_files: dict[str, str]  # the text of each of `rules.files`, by path
    focus_model: str | None = None  # the text of `focus.model`

    @classmethod
    def open(cls, location: str, given: Choices | None = None, *, create: bool = False) -> "Crawl":
        """Opens a crawl, with `given` over its saved settings. Nothing is written before `save_settings`."""
        given = given or {}
        store = open_store(location, given.get("s3.endpoint"))
        head = CrawlDb(store).head()  # refuses a newer format before its settings can confuse us
        saved = read_json(store, SETTINGS)
        if saved is None and head.version:
            raise MissingFile.at(store, SETTINGS, "is missing")
        if saved is None and not create:
            raise no_crawl_in(store)
        return cls.with_saved(store, saved, given)

    @classmethod
    def with_saved(cls, store: Store, saved: dict[str, Any] | None, given: Choices) -> "Crawl":
        """The crawl in `store`, whose settings.json holds `saved`."""
        saved = saved or {"settings": {}, "files": {}}
        choices = sources.layered(saved["settings"], given)
        settings = sources.build(choices)
        copies = saved["files"]
        rule_files = {path: _text_of(path, copies, "rule file") for path in settings.rules.files}
        model = settings.focus.model and _text_of(settings.focus.model, copies, "focus model")
        return cls(store, settings, choices, rule_files, model)

    def url_rules(self) -> UrlRules:
        return url_policy.url_rules(self.settings, self.rule_files, self._opted_out_urls())

    def _opted_out_urls(self) -> frozenset[str]:
        urls = read_json(self.store, URL_OPTOUTS)
        return frozenset(map(url_policy.normaliser(self.settings).normalise, urls) if urls else ())

    def rules(self) -> dict[str, Any]:
        """What `Manifest.rules` gives once the stored URLs are under this run's settings."""
        opted_out = {URL_OPTOUTS: " ".join(sorted(urls))} if (urls := self._opted_out_urls()) else {}
        return {
            "key_rules": url_policy.key_fingerprint(self.settings),
            "filter_rules": url_policy.filter_fingerprint(self.settings, self.rule_files | opted_out),
            "ignore_nofollow": self.settings.hosts_with("ignore_nofollow"),
        }

    def check_settings(self) -> None:
        """Refuse now what would otherwise fail inside a task."""
        settings = self.settings
        if settings.scope == "any" and not settings.contact:
            raise UsageError(
                "--scope any fetches from sites that you have not chosen, so their owners need a way to reach you. "
                "Add --contact with a URL or an e-mail address."
            )
        if settings.fetch.local_ca_file and not os.path.isfile(settings.fetch.local_ca_file):
            raise UsageError(f"fetch.ca_file names {settings.fetch.ca_file}, which is not a file. Check the path.")
        if settings.fetch.proxy:
            parse_proxy(settings.fetch.proxy)
        self.url_rules()
        url_policy.normaliser(settings)
        SiteAccess(settings)
        for plugin in settings.parse.plugins.values():
            load_plugin(plugin)
        if (focus := settings.focus).is_on:
            scorers = [load_plugin(name, "links") for name in focus.plugins]
            build_scorer(focus.languages, focus.keywords, self.focus_model, scorers)

    def save_settings(self) -> None:
        model = {self.settings.focus.model: self.focus_model} if self.focus_model else {}
        document = {"settings": sources.to_save(self.choices), "files": self.rule_files | model}
        saved = read_json(self.store, SETTINGS)
        if saved is None:  # This creates the crawl.
            probe(self.store)
        if document != saved or not self.store.exists(SETTINGS_COPY):
            write_json(self.store, SETTINGS_COPY, document)
            write_json(self.store, SETTINGS, document)


def no_crawl_in(store: Store) -> UsageError:
    """The error for a location that holds no crawl."""
    return UsageError(
        f"There is no crawl in {store.location}. Check --dir, or start one with "
        f"`warcmill crawl URL --dir {store.location}`."
    )


def _text_of(path: str, copies: dict[str, str], what: str) -> str:
    """A file that is still there is read again, so that editing it is enough. Elsewhere the saved copy serves."""
    file = Path(on_this_machine(path))
    return copies[path] if path in copies and not os.path.exists(file) else read_text_file(file, what)


def read_json(store: Store, key: str) -> Any:
    """A stored JSON document, or None if there is no such key."""
    with suppress(NotFound), reading(store, key, "JSON"):
        return json.loads(store.read(key))
    return None


def write_json(store: Store, key: str, document: Any) -> None:
    """Stores a JSON document."""
    store.write(key, json.dumps(document, indent=1).encode() + b"\n")
