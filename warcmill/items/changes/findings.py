"""What a comparison finds."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

Kind = Literal["added", "removed", "changed"]


@dataclass
class Change:
    change: Kind
    type: str  # the item's, or "page"
    name: str | None
    url: str
    time: datetime  # of the visit that saw it
    field: str | None = None
    old: Any = None
    new: Any = None
    currency: str | None = None
    pages: int = 1  # that show it


@dataclass(frozen=True)
class Caveat:
    """Why a site's changes cannot be told, or not all of them."""

    warning: Literal["unreadable", "redesigned", "unfinished"]
    reason: str
    url: str  # one of its pages
    time: datetime
    pages: int
