"""How much of a text is in its main language."""

from bisect import bisect
from collections import Counter
from itertools import accumulate

from warcmill.parse.language import identify_languages

_RUNNING_TEXT_BYTES = 60  # Shorter lines are headings, cells and code, which the model often mistakes.
_SAMPLES, _SAMPLE_BYTES = 20, 250


def language_share(text: str, language: str | None) -> float | None:
    """The share of a text's bytes that is in `language`, by evenly spaced samples. None if it is unknown."""
    lines = text.encode(errors="replace").split(b"\n")
    paragraphs = [line for line in lines if len(line) >= _RUNNING_TEXT_BYTES] or [b" ".join(lines)]
    # A long paragraph is cut up, since a text without line breaks may still change its language.
    passages = [piece for paragraph in paragraphs for piece in _pieces(paragraph)]
    ends = list(accumulate(map(len, passages)))
    if not language or not ends:
        return None
    hits = Counter(bisect(ends, (place + 0.5) * ends[-1] / _SAMPLES) for place in range(_SAMPLES))
    votes: Counter[str] = Counter()
    for number, count in hits.items():
        if found := identify_languages(passages[number]):
            votes[found[0].code] += count
    return round(votes[language] / votes.total(), 2) if votes else None


def _pieces(paragraph: bytes) -> list[bytes]:
    """Of equal length, so that none is a stub."""
    count = -(-len(paragraph) // _SAMPLE_BYTES)
    return [paragraph[len(paragraph) * n // count : len(paragraph) * (n + 1) // count] for n in range(count)]
