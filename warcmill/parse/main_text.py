"""A page's main text in one call, and the thorough method that checks it against other extractors."""

import re
from importlib.util import find_spec

from warcmill.errors import UsageError
from warcmill.parse.content import read_content
from warcmill.parse.html.tree import markup_of, parse_tree

_SHINGLE = 4
_CONFIRMED = 0.9


def main_text(html: bytes | str, thorough: bool = False, *, content_type: str | None = None) -> str:
    """A page's main text, a line for each paragraph, without the headline. `content_type` may name its charset.

    `thorough` checks the result against those of trafilatura and resiliparse, and may take one of theirs.
    """
    if thorough:
        check_thorough()
    markup = markup_of(html, content_type)
    own = read_content(parse_tree(markup), "").text
    return cross_checked(own, markup) if thorough else own


def cross_checked(own: str, markup: str) -> str:
    """Our main text, or another extractor's if theirs agree better."""
    return _most_agreed([own, *_other_opinions(markup)])


def check_thorough() -> None:
    """Raises UsageError unless the library for thorough main text is installed."""
    if find_spec("trafilatura") is None:
        raise UsageError("Thorough main text needs trafilatura. Install it with `pip install trafilatura`.")


def _other_opinions(html: str) -> list[str]:
    import trafilatura
    from resiliparse.extract.html2text import extract_plain_text

    return [
        trafilatura.extract(html, include_comments=False) or "",
        extract_plain_text(html, main_content=True, alt_texts=False, list_bullets=False, comments=False),
    ]


def _most_agreed(texts: list[str]) -> str:
    """The first if another confirms it. Each extractor goes badly wrong on a few pages, but seldom on the same ones."""
    shingles = [_shingles(text) for text in texts]
    overlaps = [[2 * len(own & other) / (len(own) + len(other) or 1) for other in shingles] for own in shingles]
    if max(overlaps[0][1:]) > _CONFIRMED:
        return texts[0]
    return texts[overlaps.index(max(overlaps, key=sum))]


def _shingles(text: str) -> set[tuple[str, ...]]:
    words = re.findall(r"\w+", text)
    return {tuple(words[start : start + _SHINGLE]) for start in range(len(words))}
