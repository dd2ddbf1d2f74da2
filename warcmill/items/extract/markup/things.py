"""What every kind of markup is read into."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from warcmill.items.extract.item import Found
from warcmill.items.extract.page.tree import Element

MAX_THINGS = 2_000  # for each kind of markup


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

    @property
    def is_main(self) -> bool:
        """It is no mere detail of another thing."""
        return self.role in ("", "mainentity")

    def things(self, *names: str) -> "list[Thing]":
        return [value for value in self._values(names) if isinstance(value, Thing)]

    def texts(self, *names: str) -> list[str]:
        """A thing stands for its name."""
        values = (
            value if isinstance(value, str) else next(value._values(("name", "@value", "@id")), "")
            for value in self._values(names)
        )
        return [value for value in values if value and isinstance(value, str)]

    def text(self, *names: str) -> str:
        """The first, or else an empty one."""
        return next(iter(self.texts(*names)), "")

    def found(self, *names: str) -> Found | None:
        return Found(text, self.method) if (text := self.text(*names)) else None

    def _values(self, names: Iterable[str]) -> "Iterator[str | Thing]":
        return (value for name in names for value in self.properties.get(name, [])[:100])


def local_name(term: str) -> str:
    """`Product` for `https://schema.org/Product` and for `schema:Product`."""
    return re.split("[/#:]", term[-200:].rstrip("/ "))[-1]


def first_found(things: Iterable[Thing], *names: str) -> Found | None:
    return next(filter(None, (thing.found(*names) for thing in things)), None)
