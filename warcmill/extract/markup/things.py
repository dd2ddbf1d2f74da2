"""What every kind of markup is read into, and the item that is made of it."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from warcmill.extract.page.tree import Element

MAX_THINGS = 2_000  # for each kind of markup

Item = dict[str, Any]


class Found(NamedTuple):
    value: Any
    method: str


@dataclass(slots=True, eq=False)
class Thing:
    method: str
    types: list[str]
    element: Element | None = None
    properties: "dict[str, list[str | Thing]]" = field(default_factory=dict)  # names are in lower case
    role: str = ""  # the property of another thing that it is the value of

    def add(self, name: str, value: "str | Thing") -> None:
        if value:
            name = local_name(name).lower()
            self.properties.setdefault(name, []).append(value)
            if isinstance(value, Thing):
                value.role = value.role or name

    def is_a(self, pattern: re.Pattern[str]) -> bool:
        return any(map(pattern.fullmatch, self.types))

    def things(self, *names: str) -> "list[Thing]":
        return [value for value in self._values(names) if isinstance(value, Thing)]

    def texts(self, *names: str) -> list[str]:
        """A thing stands for its name."""
        values = (
            value if isinstance(value, str) else next(value._values(("name", "@value", "@id")), "")
            for value in self._values(names)
        )
        return [value for value in values if value and isinstance(value, str)]

    def found(self, *names: str) -> Found | None:
        return next((Found(text, self.method) for text in self.texts(*names)), None)

    def _values(self, names: Iterable[str]) -> "Iterator[str | Thing]":
        return (value for name in names for value in self.properties.get(name, [])[:100])


def local_name(term: str) -> str:
    """`Product` for `https://schema.org/Product` and for `schema:Product`."""
    return re.split("[/#:]", term[-200:].rstrip("/ "))[-1]


def first_found(things: Iterable[Thing], *names: str) -> Found | None:
    return next(filter(None, (thing.found(*names) for thing in things)), None)


def make_item(kind: str, **fields: Found | None) -> Item:
    """An item has every field of its kind, so that it makes a row. What was not found is None."""
    values = {name: found.value if found else None for name, found in fields.items()}
    return {"type": kind, **values, "methods": {name: found.method for name, found in fields.items() if found}}
