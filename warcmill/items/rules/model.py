"""What an extraction rule is."""

from dataclasses import dataclass

from warcmill.items.rules import url_patterns
from warcmill.items.rules.locators import Locator


@dataclass(frozen=True)
class Field:
    name: str
    type: str  # one of field_types.TYPES
    locators: tuple[Locator, ...]  # tried in order


@dataclass(frozen=True)
class Rule:
    name: str
    urls: tuple[str, ...]  # patterns
    type: str  # of its items
    fields: tuple[Field, ...]
    each: tuple[Locator, ...] = ()  # of a listing's records. Without any, the page is the one record.
    min_fields: int = 1

    def fits(self, url: str) -> bool:
        return any(url_patterns.fits(pattern, url) for pattern in self.urls)
