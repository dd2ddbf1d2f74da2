"""The extraction rules that a crawl keeps, as TOML files that a person may edit."""

import re

from warcmill.errors import UsageError
from warcmill.items.rules import Rule, parse_rules, with_rule
from warcmill.storage import Store
from warcmill.textfiles import checked_text, is_hidden

_FOLDER = "extraction-rules"


def saved(store: Store) -> list[Rule]:
    """All the rules that a crawl has saved."""
    return [rule for key, text in _files(store).items() for rule in parse_rules(text, store.url(key))]


def save(store: Store, name: str, text: str) -> str:
    """Checks and saves a file of rules, replacing any of that name. Returns its key."""
    if not parse_rules(text, name):
        raise UsageError(f"{name} holds no rule. Start each with a line [[rule]].")
    store.write(key := _key(name), text.encode())
    return key


def keep(store: Store, rule: Rule) -> str:
    """Puts one rule in the place of its namesake, or else in a file of its own. Returns the key."""
    files = _files(store)
    holders = (key for key, text in files.items() if rule.name in (each.name for each in parse_rules(text, key)))
    key = next(holders, _key(rule.name))
    store.write(key, with_rule(files.get(key, ""), store.url(key), rule).encode())
    return key


def _files(store: Store) -> dict[str, str]:
    keys = (entry.key for entry in store.list(_FOLDER) if entry.key.endswith(".toml") and not is_hidden(entry.key))
    return {key: checked_text(store.read(key), store.url(key)) for key in keys}


def _key(name: str) -> str:
    stem = re.sub(r"[^\w.-]+", "-", name.rpartition("/")[2].removesuffix(".toml")).strip("._-")
    return f"{_FOLDER}/{stem[:100] or 'rules'}.toml"
