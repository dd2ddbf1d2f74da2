"""Identifies an item within its site, wherever it stands on a page."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import Any

_NAMES = "name", "headline", "title"
_CODES = "sku", "gtin", "id"


class Role(StrEnum):
    """What part an item plays on its page."""

    OWN = "own"  # what the page is about
    LISTED = "listed"
    ASIDE = "aside"  # beside the page's own, as a recommendation is
    ADVERT = "advert"


@dataclass(frozen=True, eq=False)
class Shown:
    """An item as one capture shows it."""

    url: str
    type: str
    role: str
    link: str | None
    fields: Mapping[str, Any]
    methods: Mapping[str, str]

    @cached_property
    def name(self) -> str | None:
        return name_of(self.fields)

    @cached_property
    def variants(self) -> Mapping[str, Mapping[str, Any]]:
        """The variants from markup, by name. A rule or plug-in may mean anything by a field of that name."""
        return {} if self.methods.get("variants") in (None, "rule", "python") else self.fields["variants"]

    @cached_property
    def marks(self) -> dict[str, str]:
        """What identifies it, the surest first. Guessed codes and business names are left out: they vary by page."""
        marks = {code: self.fields.get(code) for code in _CODES if self.methods.get(code) != "heuristic"}
        if self.type == "business" and self.methods.get("name") in (None, "heuristic"):
            return {"name": ""}
        marks["name"] = self.name and plain_name(self.name)
        marks["page"] = self.url if self.role == Role.OWN else self.link
        if not any(marks.values()):
            # A rule's first field is mostly the row's label.
            marks["label"] = next(iter(self.fields.values()), None)
        return {kind: str(mark) for kind, mark in marks.items() if mark}

    def may_be(self, other: "Shown") -> bool:
        """Whether the two may be one item. Variants share a name or a page, and differ in their codes."""
        both = (code for code in _CODES if code in self.marks and code in other.marks)
        is_namesake = (self.type, self.name, self.url) == (other.type, other.name, other.url)
        if is_namesake and (self.variants or other.variants):
            return True  # Its code is that of whichever variant comes first.
        return self.type == other.type and next((self.marks[code] == other.marks[code] for code in both), True)


def name_of(fields: Mapping[str, Any]) -> str | None:
    """An item's name, headline or title."""
    return next((str(fields[name]) for name in _NAMES if fields.get(name)), None)


def plain_name(name: str) -> str:
    """A name in lower case and without punctuation, for comparing."""
    return " ".join(re.findall(r"\w+\+?", name.casefold()))


def site_of(url: str) -> str:
    """The host with its port. A move to https or to www leaves a site the same."""
    return url.split("/", 3)[2].removeprefix("www.")
