"""Comparing short texts, such as names and labels, that are spelt in several ways."""

import re
import unicodedata

_MAX_FOLDED = 300  # characters


def without_accents(text: str) -> str:
    """The text with é as e, and so on."""
    return re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text))


def folded(text: str) -> str:
    """The start of a text in lower case, without accents and trade marks."""
    text = without_accents(re.sub("[™®©]", "", text[:_MAX_FOLDED]))[:_MAX_FOLDED]
    return " ".join(text.casefold().replace("×", "x").split())


def word_likeness(one: str, other: str) -> float:
    """The share of words that two texts have in common, from 0 to 1."""
    first, second = (set(re.findall(r"\w+", text.lower())) for text in (one, other))
    return 2 * len(first & second) / max(len(first) + len(second), 1)
