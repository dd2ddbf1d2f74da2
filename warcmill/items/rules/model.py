"""What an extraction rule is, and which names its fields may have."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from itertools import count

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


_NAME = re.compile(r"[^\W\d][\w-]{0,63}")
_TYPE_OF_NAME = {
    "price": "price|cost",
    "availability": "availability",
    "hours": "hours",
    "url": "url|link|href|image|photo",
    "date": "date|published|modified|updated",
    "number": "rating|count|quantity",
}


def fault_in_name(name: str) -> str | None:
    if name in ("type", "methods"):
        return f"no field can be called {name}, which items use themselves. Call it item_{name}, for instance"
    return None if _NAME.fullmatch(name) else f"{name[:80]!r} cannot name a field. Use letters, digits and _"


def field_type_for(name: str) -> str:
    """Of a field that states none, by the last word of its name."""
    word = re.split("[_-]", name.lower())[-1]
    return next((each for each, words in _TYPE_OF_NAME.items() if re.fullmatch(words, word)), "text")


def item_type_for(names: Collection[str]) -> str:
    """Of a rule that states none."""
    signs = {"product": ("price", "sku"), "business": ("opening_hours",), "article": ("headline",)}
    return next((each for each, fields in signs.items() if any(name in names for name in fields)), "record")


def free_rule_name(name: str, known: Iterable[Rule]) -> str:
    return _numbered(name, "-", {rule.name for rule in known})


def free_field_name(name: str, taken: Collection[str]) -> str:
    return _numbered(name, "_", taken)


def _numbered(name: str, mark: str, taken: Collection[str]) -> str:
    return next(free for number in count(1) if (free := f"{name}{mark}{number}" if number > 1 else name) not in taken)
