"""A page's main text: what is left without menus, adverts, captions and comments."""

import re
from importlib.util import find_spec

from selectolax.lexbor import LexborHTMLParser

from warcmill.errors import UsageError
from warcmill.parse.charset import decode
from warcmill.parse.html.flatten import flatten
from warcmill.parse.html.hazards import is_hazardous
from warcmill.parse.main_text.article import article_text
from warcmill.parse.main_text.outline import outline_of

_SHINGLE = 4
_CONFIRMED = 0.9


def main_text(html: bytes | str, thorough: bool = False, *, content_type: str | None = None) -> str:
    """One line for each paragraph, without the headline. `content_type` may name the charset of bytes.

    `thorough` checks the answer against those of trafilatura and resiliparse, and may take one of theirs.
    """
    if thorough:
        check_thorough()
    markup = html.encode(errors="replace") if isinstance(html, str) else decode(html, content_type)[0]
    is_flattened = is_hazardous(markup.lower(), markup.count(b"<"))
    root = LexborHTMLParser(flatten(markup) if is_flattened else markup).root
    own = article_text(outline_of(root)) if root else ""
    if is_flattened or not thorough:
        return own
    return _most_agreed([own, *_other_opinions(markup.decode(errors="replace"))])


def check_thorough() -> None:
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
