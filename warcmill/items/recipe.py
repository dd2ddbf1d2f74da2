"""Everything that decides what is made of a capture. When it changes, every capture is read again."""

import hashlib
import sys
from collections import namedtuple
from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

from warcmill import __version__
from warcmill.config.plugins import load_plugin
from warcmill.items import saved_rules
from warcmill.items.rules import Field, Locator, Rule

if TYPE_CHECKING:
    from warcmill.crawldb.crawl import Crawl


@dataclass(frozen=True)
class Recipe:
    """The rules, plug-ins and settings that a crawl's items are extracted with."""

    rules: list[Rule]
    plugins: tuple[str, ...]
    automatic: bool
    agent: str

    @classmethod
    def of(cls, crawl: "Crawl") -> "Recipe":
        settings = crawl.settings
        return cls(saved_rules.saved(crawl.store), settings.extract.plugins, settings.extract.automatic, settings.agent)

    def rules_hash(self) -> str:
        """A hash of the rules and settings, which is stored with the items."""
        return short_hash(_as_hashed(self))

    def code_hash(self) -> str:
        """A hash of the code. It loads the plug-ins, which refuses a wrong one now and lets Spark find them."""
        for name in self.plugins:
            load_plugin(name)
        files = (getattr(sys.modules[name.partition(":")[0]], "__file__", None) for name in self.plugins)
        return short_hash(__version__, [Path(file).read_bytes() for file in files if file and Path(file).is_file()])


# The names under which values are hashed, by position. Changing one would make every crawl extract its items again.
_HASHED_AS: dict[type, Any] = {
    Recipe: namedtuple("Recipe", "rules plugins automatic agent"),
    Rule: namedtuple("Rule", "name urls type fields each min_fields"),
    Field: namedtuple("Field", "name type locators"),
    Locator: namedtuple("Locator", "kind path attribute regex"),
}


def _as_hashed(value: Any) -> object:
    if type(value) in _HASHED_AS:
        return _HASHED_AS[type(value)](*(_as_hashed(getattr(value, field.name)) for field in fields(value)))
    return type(value)(map(_as_hashed, value)) if isinstance(value, list | tuple) else value


def short_hash(*values: object) -> str:
    """A 64-bit hash of the values' reprs, in hexadecimal."""
    return hashlib.blake2b(ascii(values).encode(), digest_size=8).hexdigest()
