"""Which names fields and rules may have, and which types their names imply."""

import re
from collections.abc import Collection, Iterable
from itertools import count

from warcmill.items.rules.model import Rule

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
