"""Hashes of a page and of a line that stay the same when only an advert, a counter or a timestamp changes.

A page's hash is stored in the CrawlDB, so the same text must give the same one in every release. A line's is not
stored: it builds on the page's with further rules, which are free to change.
"""

import re

import mmh3

from warcmill.parse.signatures.shingles import utf8_of

_PARAGRAPH_BYTES = 200
_ARTICLE_BYTES = 1000
_PRICE_LINE_BYTES = 40
_MAX_WORDS_IN_A_STAMP = 7

_ADVERT_LABELS = (
    r"ads?(?=[:\])\n])|advert(?:isement)?s?\b|sponsored\b|promoted\b|anzeige\b|werbung\b|publicité|publicidade?\b"
    r"|pubblicità|advertentie\b|Реклама|広告|广告|광고"
)
# A label that stands alone takes the next line with it.
_ADVERT = re.compile(rf"\n[\[(]?(?:{_ADVERT_LABELS})(?:[:\])]?\n)?.{{0,{_PARAGRAPH_BYTES}}}(?=\n|\Z)".encode())
_PRICE = re.compile(r"\$|€|£|¥|₹|₽|円|元|usd\b|eur\b|gbp\b|chf\b|price".encode())
_CLOCK = re.compile(rb"\d(?:\d?:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[ap]m\b)?|\d{3}-\d\d-\d\d|\d{9,}(?:\.\d+)?)")
_MINUTES = re.compile(rb":\d\d")
# With one of these words, a line's numbers are a counter or a date.
_TICKING_WORDS = frozenset(
    b"""ago updated generated rendered served today time timestamp ms view views viewed visit visits visited visitor
    visitors hits reads readers online likes shares followers comments counter downloads aufrufe besucher kommentare
    aktualisiert vues visites visiteurs commentaires visitas comentarios visualizzazioni""".split()
)
_DATE_WORDS = frozenset(
    b"""mon tue wed thu fri sat sun monday tuesday wednesday thursday friday saturday sunday jan feb mar apr may jun jul
    aug sep oct nov dec january february march april june july august september october november december am pm st nd rd
    th""".split()
)
_DIGITS = b"0123456789"
_ALL_BUT_DIGITS_AND_LINE_ENDS = bytes(byte for byte in range(256) if byte not in _DIGITS + b"\n")
_ONLY_LETTERS = bytes(byte if bytes([byte]).isalpha() or byte > 0x7F else 0x20 for byte in range(256))


def content_fingerprint(text: str | bytes) -> int:
    """A page's fingerprint, signed and of 64 bits. `text` has a line for each block, the title first."""
    data = _ADVERT.sub(b"", utf8_of(text).lower())
    lines = data.split(b"\n")
    digits_by_line = data.translate(None, _ALL_BUT_DIGITS_AND_LINE_ENDS).split(b"\n")
    numbered = list(zip(lines, digits_by_line, strict=True))
    if sum([len(line) for line in lines if len(line) >= _PARAGRAPH_BYTES]) >= max(_ARTICLE_BYTES, len(data) / 2):
        # Around an article the short lines are menus, teasers and adverts.
        numbered[1:] = [
            (line, digits)
            for line, digits in numbered[1:]
            if len(line) >= _PARAGRAPH_BYTES or (digits and len(line) <= _PRICE_LINE_BYTES and _PRICE.search(line))
        ]
    return mmh3.hash64(b"\n".join([_steady(line) if digits else line for line, digits in numbered]))[0]


def _steady(line: bytes) -> bytes:
    """A line that has digits, without those that change by themselves."""
    if len(line) >= _PARAGRAPH_BYTES:
        return _CLOCK.sub(b"", line) if _MINUTES.search(line) else line
    without_clock = _CLOCK.sub(b"", line)
    words = line.translate(_ONLY_LETTERS).split()
    ticking = not _TICKING_WORDS.isdisjoint(words)
    if (not ticking and without_clock == line) or _PRICE.search(line):
        return without_clock
    if ticking and len(words) <= _MAX_WORDS_IN_A_STAMP:
        return b""
    return b" ".join(word for word in words if word not in _DATE_WORDS)


def is_labelled_advert(*lines: str) -> bool:
    """Whether the lines are all advertising, going by a label such as "Sponsored"."""
    data = "\n".join(["", *lines]).encode(errors="replace").lower()
    return bool(_ADVERT.match(data)) and not _ADVERT.sub(b"", data)


EMPTY_LINE = content_fingerprint("\n")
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
_MAX_ESTIMATE = 100


def line_fingerprint(text: str, *, has_hours: bool) -> int | str:
    """A key for one line, or EMPTY_LINE if all of it changes by itself. With `has_hours`, its times are no clock."""
    if (has_hours or _FIXED_TIME.search(text)) and not _STAMP.search(text):
        return text
    if len(text) <= _MAX_ESTIMATE and (estimate := _DELIVERY.search(text)) and _SOON.search(text):
        return estimate[0]
    rest = _TALLY.sub("", _AGE.sub("", text))
    is_bare = rest != text and len(re.findall(r"\w+", rest)) <= 1
    return EMPTY_LINE if is_bare else content_fingerprint(f"\n{rest}")
