"""Which lines a page has lost and gained, apart from clocks, counters and dates that change by themselves.

This is stricter than the crawl's fingerprint, where an overlooked word costs only a late visit.
"""

import re
from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

from warcmill.items.extract.values.hours_lines import has_time_range
from warcmill.items.page import Page
from warcmill.items.page_text import Line, unpacked
from warcmill.parse.signatures.fingerprint import content_fingerprint

TICKING = content_fingerprint("\n")

# A time of day that somebody has set is no clock.
_FIXED_TIME = re.compile(
    r"\b(?:opens?|clos(?:es?|ing)|until|starts?|begins?|departs?|daily|last (?:orders?|entry|admission)"
    r"|check-(?:in|out)|geöffnet|beginn|einlass|täglich|ouvert|ferme|abierto|cierra)\b\D{0,20}\d\d?:\d\d",
    re.IGNORECASE,
)
_STAMP = re.compile(r"\d:\d\d:\d\d|\d{4}-\d\d-\d\d|\d[./]\d\d?[./]\d\d|\b(?:19|20)\d\d\b")
_AGE = re.compile(r"\b(?:\d+|an?) (?:sec|min|hour|hr|day|week|month|year)\w* ago\b", re.IGNORECASE)
_TALLY = re.compile(
    r"\b\d[.,]\d (?:out of|von|sur|de) 5|\b\d[\d.,]*k?\+? (?:ratings?|reviews?|sold|bewertung(?:en)?|verkauft|avis"
    r"|vendus?|opiniones|vendidos?|recensioni)\b",
    re.IGNORECASE,
)
_DELIVERY = re.compile(r"order within|get it|deliver|arrives|lieferung|zustellung|livr[aé]|entrega", re.IGNORECASE)
_MONTH = (
    r"(?:jan|ene|f[eé][bv]|m[aä]r|a[pvb]r|ma[iy]|jui?[nl]|aug|ago|août|sep|o[ck]t|nov|d[eéi][cz])"
    r"(?:[a-z]{0,3}(?:ber|bre|ry|ier)|uar|ruar|ch|z|s|il|e|i|y|ust|t|o|ero|rero|zo|io|sto|let)?\b"
)
_SOON = re.compile(rf"\d(?:\.|st|nd|rd|th| de)? {_MONTH}|\b{_MONTH}\.? \d|\d ?hrs? \d+ ?min", re.IGNORECASE)
_LONGEST_ESTIMATE = 100


def steady(text: str) -> int | str:
    """The same for two lines that differ only in such things, and TICKING for a line that has nothing else."""
    if (has_time_range(text) or _FIXED_TIME.search(text)) and not _STAMP.search(text):
        return text
    if len(text) <= _LONGEST_ESTIMATE and (estimate := _DELIVERY.search(text)) and _SOON.search(text):
        return estimate[0]
    rest = _TALLY.sub("", _AGE.sub("", text))
    is_bare = rest != text and len(re.findall(r"\w+", rest)) <= 1
    return TICKING if is_bare else content_fingerprint(f"\n{rest}")


Place = tuple[str, int]  # a slot, and which of the page's lines in that slot
Lines = dict[Place, str]


class Edit(NamedTuple):
    removed: Lines
    added: Lines


def lines_of(page: Page) -> Lines:
    lines, counts = {}, Counter[str]()
    for slot, text in [*([Line("title", page.title)] if page.title else []), *unpacked(page.lines)]:
        lines[slot, counts[slot]] = text
        counts[slot] += 1
    return lines


def edit_of(old: Lines, new: Lines) -> Edit:
    """The order of lines is ignored, as are clocks and counters within them."""
    for key in str, steady:
        old, new = _lacking(old, new, key), _lacking(new, old, key)
    return Edit(*({place: text for place, text in side.items() if steady(text) != TICKING} for side in (old, new)))


def _lacking(lines: Lines, others: Lines, key: Callable[[str], object]) -> Lines:
    left, lacking = Counter(map(key, others.values())), {}
    for place, text in lines.items():
        left[known := key(text)] -= 1
        if left[known] < 0:
            lacking[place] = text
    return lacking
