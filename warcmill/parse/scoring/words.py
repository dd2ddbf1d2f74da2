"""Text in the form in which it is compared, in any script."""

import re
from urllib.parse import unquote

from warcmill.languages import fold

# Thai, Lao, Myanmar, Khmer, kana and Han, as ranges for a character class.
UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
# Listed by what is left out, because \w lacks the vowel signs of Indian scripts.
LETTER = f"[^\x00-@\\[-`{{-\xbf\u060c\u061f\u0964\u2000-\u2bff\u3000-\u303f\U0001f000-\U0001faff{UNSPACED}]"
_find_words = re.compile(f"{LETTER}{{2,}}").findall
_find_pairs = re.compile(f"(?=([{UNSPACED}]{{2}}))").findall
_has_unspaced = re.compile(f"[{UNSPACED}]").search
_MAX_URL_LENGTH = 500
_MAX_ANCHOR_LENGTH = 300


def distinct_words(folded: str) -> set[str]:
    """Where a script has no spaces, each pair of neighbouring characters stands for a word."""
    words = set(_find_words(folded))
    if not folded.isascii() and _has_unspaced(folded):
        words.update(_find_pairs(folded))
    return words


def anchor_text(anchor: str) -> str:
    return fold(anchor[:_MAX_ANCHOR_LENGTH])


def url_text(url: str) -> str:
    """Folded, with escapes undone and without the scheme."""
    return fold(unquote(url[:_MAX_URL_LENGTH].partition("://")[2].replace("+", " ")))
