"""The URL rules and the normaliser that the settings describe."""

import datetime
import hashlib
import json
from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path

from warcmill.config.plugins import load_plugin
from warcmill.config.settings import Settings
from warcmill.textfiles import read_text_file
from warcmill.urls import NORMALISER_VERSION, Normaliser, TrapLimits, UrlRules


def url_rules(settings: Settings, rule_files: Mapping[str, str] | None = None) -> UrlRules:
    """Build the URL rules. `rule_files` has the text of each of `rules.files`; without it they are read."""
    rules = settings.rules
    if rule_files is None:
        rule_files = {path: read_text_file(Path(path), "rule file") for path in rules.files}
    names = [Path(path).name for path in rule_files]
    labels = names if len(set(names)) == len(names) else list(rule_files)
    return UrlRules(
        include=rules.include,
        exclude=rules.exclude,
        include_hosts=rules.include_hosts,
        exclude_hosts=rules.exclude_hosts,
        include_domains=rules.include_domains,
        exclude_domains=rules.exclude_domains,
        files=dict(zip(labels, rule_files.values(), strict=True)),
        plugins={name: load_plugin(name) for name in rules.plugins},
        traps=TrapLimits(**{limit.name: getattr(settings.traps, limit.name) for limit in fields(TrapLimits)}),
        today=datetime.date.today(),
    )


def normaliser(settings: Settings) -> Normaliser:
    """Build the URL normaliser."""
    return Normaliser(settings.rules.drop_parameters)


def key_rules(settings: Settings) -> str:
    """Return a fingerprint of the rules that turn a URL into a CrawlDB key, so that a change is noticed."""
    parameters = json.dumps(sorted(name.lower() for name in settings.rules.drop_parameters))
    return f"{NORMALISER_VERSION}-{hashlib.sha256(parameters.encode()).hexdigest()[:12]}"
