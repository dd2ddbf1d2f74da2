"""The URL rules and the normaliser that the settings describe."""

import datetime
import hashlib
import json
from collections.abc import Collection, Mapping
from dataclasses import fields
from pathlib import Path

from warcmill.config.plugins import load_plugin
from warcmill.config.settings import Settings, SiteSettings
from warcmill.textfiles import read_text_file
from warcmill.urls import NORMALISER_VERSION, KeyRules, Normaliser, TrapLimits, UrlRules
from warcmill.urls.rules import Filters


def url_rules(
    settings: Settings, rule_files: Mapping[str, str] | None = None, opted_out: Collection[str] = ()
) -> UrlRules:
    """Build the URL rules. `rule_files` has the text of each of `rules.files`; without it they are read."""
    rules = settings.rules
    if rule_files is None:
        rule_files = {path: read_text_file(Path(path), "rule file") for path in rules.files}
    names = [Path(path).name for path in rule_files]
    labels = names if len(set(names)) == len(names) else list(rule_files)
    return UrlRules(
        include=rules.include,
        exclude=rules.exclude,
        include_urls=rules.include_urls,
        exclude_urls=rules.exclude_urls,
        include_hosts=rules.include_hosts,
        exclude_hosts=rules.exclude_hosts,
        include_domains=rules.include_domains,
        exclude_domains=rules.exclude_domains,
        files=dict(zip(labels, rule_files.values(), strict=True)),
        plugins={name: load_plugin(name) for name in rules.plugins},
        sites={
            name: Filters(site.include, site.exclude, site.include_urls, site.exclude_urls, site.has_login)
            for name, site in _sites(settings).items()
        },
        has_login=settings.has_credentials_for_seeds,
        opted_out=opted_out,
        traps=TrapLimits(**{limit.name: getattr(settings.traps, limit.name) for limit in fields(TrapLimits)}),
        today=datetime.date.today(),
    )


def key_rules(settings: Settings) -> KeyRules:
    """Collect the settings that turn a URL into a CrawlDB key."""
    sites = {
        name: KeyRules(site.drop_parameters, site.rewrite)
        for name, site in _sites(settings).items()
        if site.drop_parameters or site.rewrite
    }
    return KeyRules(settings.rules.drop_parameters, settings.rules.rewrite, sites)


def normaliser(settings: Settings) -> Normaliser:
    """Build the URL normaliser."""
    return Normaliser(*key_rules(settings))


def key_fingerprint(settings: Settings) -> str:
    """Return a fingerprint of the rules that turn a URL into a CrawlDB key, so that a change is noticed."""
    parameters, rewrites, sites = key_rules(settings)
    names = sorted(name.lower() for name in parameters)
    return f"{NORMALISER_VERSION}-{_digest([names, rewrites, sites] if rewrites or sites else names)}"


def filter_fingerprint(settings: Settings, rule_files: Mapping[str, str]) -> str:
    """Return a fingerprint of all else that `db refilter` applies to the stored URLs."""
    of_sites = {"include", "exclude", "include_urls", "exclude_urls", "interval", "ignore_robots"}
    sites = {
        name: given
        for name, site in _sites(settings).items()
        if (
            given := site.model_dump(include=of_sites, exclude_defaults=True) | ({"login": 1} if site.has_login else {})
        )
    }
    rules = settings.rules.model_dump(exclude={"files"}, exclude_defaults=True)
    rules |= {"login": 1} if settings.has_credentials_for_seeds else {}
    traps = settings.traps.model_dump(exclude={"max_pages_per_host", "learn"}, exclude_defaults=True)
    return _digest([rules, traps, sites, list(rule_files.values()), settings.fetch.max_redirects])


def _sites(settings: Settings) -> dict[str, SiteSettings]:
    return {name: settings.site(name) for name in settings.sites}


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:12]
