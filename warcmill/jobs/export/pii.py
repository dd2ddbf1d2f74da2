"""Masks e-mail addresses, phone numbers and public IP addresses in a text."""

import re
from functools import lru_cache

from phonenumbers import SUPPORTED_REGIONS, Leniency, PhoneNumberMatcher

from warcmill.languages import languages
from warcmill.net.guard import AddressGuard

# Markdown puts a backslash before an underscore, and a URL has %40 for the at sign. logo@2x.png is a file.
_EMAIL = re.compile(
    r"(?<![\w.%+-])(?:[\w.%+-]|\\_|(?<=\w)'(?=\w)){1,64}(?:@|%40)(?:[^\W_][\w-]{0,62}\.){1,8}"
    r"(?!(?:png|jpe?g|gif|svg|webp|avif|css|js)\b)(?:[A-Za-z]{2,24}(?![A-Za-z])|[^\W\d_]{2,24})"
)
_IP_ADDRESS = re.compile(
    r"(?<![\w.])(?:\d{1,3}\.){3}\d{1,3}(?!\w|\.\d)|(?<![\w:])[23][\da-f]{3}(?::[\da-f]{0,4}){2,7}(?<![^:]:)(?!\w)",
    re.IGNORECASE | re.ASCII,
)
_names_a_number = re.compile(r"(?i)(?:version|release|section|chapter|§)s?:?\s\[?$").search
_starts_a_heading = re.compile(r"(?:^|\n)(?:#+ )?\Z").search
_LINE_WITH_DIGITS = re.compile(r"^.*?\d(?:[^\w\n]{0,3}\d){6}.*", re.MULTILINE)
# Without a country code, a bare run of digits is more often a size or an id, and one with a single point a fraction.
_is_other_number = re.compile(
    r"[1-9]\d*|\d+\.\d+|\d{1,4}([-./])\d\d?\1\d{1,4}(?: \d\d?)?|[\d.]*(?:\.\d{1,3}){3}"
).fullmatch
_is_public = AddressGuard(allow_private=False).allows


def mask_pii(text: str, host: str, language: str | None) -> str:
    """The page's host and language say which countries' phone numbers may come without a country code."""
    if "@" in text or "%40" in text:
        text = _EMAIL.sub("[EMAIL]", text)
    text = _IP_ADDRESS.sub(_masked_address, text)
    regions = _regions(host.rpartition(".")[2], language)
    return _LINE_WITH_DIGITS.sub(lambda line: _masked_phones(line[0], regions), text)


def _masked_address(found: re.Match[str]) -> str:
    before, after = (
        found.string[max(0, found.start() - 12) : found.start()],
        found.string[found.end() : found.end() + 2],
    )
    is_number = _names_a_number(before) or (_starts_a_heading(before) and after in (". ", ".\xa0"))
    return "[IP]" if _is_public(found[0]) and not is_number else found[0]


def _masked_phones(line: str, regions: tuple[str | None, ...]) -> str:
    for region in regions:
        for found in reversed(list(PhoneNumberMatcher(line, region, Leniency.VALID))):
            if not _is_other_number(found.raw_string) or line.endswith("tel:", 0, found.start):
                line = f"{line[: found.start]}[PHONE]{line[found.end :]}"
    return line


@lru_cache(maxsize=256)
def _regions(top_level_domain: str, language: str | None) -> tuple[str | None, ...]:
    """The country of the domain, and the first two of the language. None stands for no country."""
    spoken_in = next((known.domains[:2] for known in languages() if known.code == (language or "eng")), ())
    codes = dict.fromkeys("GB" if name == "uk" else name.upper() for name in (top_level_domain, *spoken_in))
    return tuple(code for code in codes if code in SUPPORTED_REGIONS) or (None,)
