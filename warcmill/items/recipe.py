"""Everything that decides what is made of a capture. When it changes, every capture is read again."""

import hashlib
import sys
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from warcmill import __version__
from warcmill.config.plugins import load_plugin
from warcmill.items import saved_rules
from warcmill.items.rules import Rule

if TYPE_CHECKING:
    from warcmill.archive.record import Record
    from warcmill.crawldb.crawl import Crawl


class Extractor(Protocol):
    def __call__(self, record: "Record") -> Iterable[Mapping[str, Any]] | None:
        """The capture's items, each a dict of its fields and perhaps a `type`."""


@dataclass(frozen=True)
class Recipe:
    rules: list[Rule]
    plugins: tuple[str, ...]
    automatic: bool
    agent: str

    @classmethod
    def of(cls, crawl: "Crawl") -> "Recipe":
        settings = crawl.settings
        return cls(saved_rules.saved(crawl.store), settings.extract.plugins, settings.extract.automatic, settings.agent)

    def rules_hash(self) -> str:
        return short_hash(self)

    def code_hash(self) -> str:
        """Loads the plug-ins, which refuses a wrong one now and lets Spark find their files."""
        for name in self.plugins:
            load_plugin(name)
        files = (getattr(sys.modules[name.partition(":")[0]], "__file__", None) for name in self.plugins)
        return short_hash(__version__, [Path(file).read_bytes() for file in files if file and Path(file).is_file()])


def short_hash(*values: object) -> str:
    return hashlib.blake2b(ascii(values).encode(), digest_size=8).hexdigest()
