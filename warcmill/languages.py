"""The languages that pages are identified as, and the names that people and sites give them."""

import re
import unicodedata
from collections.abc import Iterable
from difflib import get_close_matches
from functools import cache
from pathlib import Path
from typing import NamedTuple

from warcmill.errors import UsageError

_match_tag = re.compile(r"([a-z]{2,3})(?:[-_](?:[a-z]{2}|\d{3}|han[st]|latn|cyrl)){1,2}").fullmatch


class KnownLanguage(NamedTuple):
    """A language's codes and names, and the signs by which a link to it is recognised."""

    code: str  # ISO 639-3
    short_code: str  # ISO 639-1, where there is one
    names: list[str]  # the English one first
    domains: list[str]
    scripts: list[str]  # Empty for the languages of which only the names are known.
    marks: list[str]  # words and letters that are common in it and rare in most others


def language_code(text: str) -> str:
    """The ISO 639-3 code for de, de-AT, deu, ger, German or Deutsch."""
    name = fold(text).strip()
    if language := language_named(name):
        return language.code
    close = get_close_matches(name[:50], _by_name(), n=1, cutoff=0.75)
    guess = f" Did you mean {_by_name()[close[0]].names[0]}?" if close else ""
    raise UsageError(
        f"{text[:50]!r} is not a language that warcmill can identify.{guess} "
        "Give an ISO 639 code or an English name, such as de, deu or German."
    )


def language_codes(words: Iterable[str]) -> list[str]:
    """The codes for the values of an option, each of which may list several languages between commas."""
    return [language_code(name) for word in words for name in word.split(",")]


def fold(text: str) -> str:
    """Folds case and Unicode forms, for comparing. The dot that casefold leaves of a Turkish İ is dropped."""
    return unicodedata.normalize("NFKC", text).casefold().replace("i\u0307", "i")


def language_named(folded: str) -> KnownLanguage | None:
    """The language that has this folded code, tag or name."""
    tag = _match_tag(folded)
    return _by_name().get(tag[1] if tag else folded)


@cache
def languages() -> list[KnownLanguage]:
    """Every language that pages can be identified as."""
    lines = Path(__file__).with_name("languages.txt").read_text(encoding="utf-8").splitlines()
    rows = (f"{line}|||".split("|")[:6] for line in lines if not line.startswith("#"))
    return [KnownLanguage(code, short, names.split(","), *map(str.split, rest)) for code, short, names, *rest in rows]


@cache
def _by_name() -> dict[str, KnownLanguage]:
    named = {fold(name): language for language in languages() for name in language.names}
    return named | {code: one for one in languages() for code in (one.short_code, one.code) if code}
