"""The public sets of pages whose main text is known, and their measures."""

import gzip
import json
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from warcmill.parse.html.tree import markup_of

NEWS = "news"


class LabelledPage(NamedTuple):
    file: Path
    url: str
    type: str
    text: str
    author: str | None = None
    date: str | None = None

    @property
    def markup(self) -> str:
        return markup_of(gzip.decompress(self.file.read_bytes()), "text/html; charset=utf-8")

    def overlap(self, text: str) -> tuple[float, float]:
        """Precision and recall by the set's own measure: word 4-grams for news, and lower-case words for WCXB."""
        found, wanted = (_grams(one, 4) if self.type == NEWS else _grams(one.lower(), 1) for one in (text, self.text))
        right = (found & wanted).total()
        return (right / max(found.total(), 1), right / max(wanted.total(), 1)) if found or wanted else (1, 1)

    def f1(self, text: str) -> float:
        precision, recall = self.overlap(text)
        return 2 * precision * recall / (precision + recall or 1)


def wcxb(sets: Path) -> Iterator[LabelledPage]:
    """The dev split of Murrough Foley's Web Content Extraction Benchmark."""
    for name, truth in json.loads(gzip.decompress((sets / "wcxb/ground-truth.json.gz").read_bytes())).items():
        file, text = sets / f"wcxb/html/{name}.html.gz", truth["main_content"] or ""
        yield LabelledPage(file, truth["url"] or "", truth["type"], text, truth["author"], truth["publish_date"])


def news(sets: Path) -> Iterator[LabelledPage]:
    """Pages of Scrapinghub's article-extraction-benchmark."""
    for name, truth in json.loads((sets / "article-pages/ground-truth.json").read_bytes()).items():
        yield LabelledPage(sets / f"article-pages/html/{name}.html.gz", truth["url"], NEWS, truth["articleBody"])


def words_of(text: str) -> list[str]:
    return re.findall(r"\w+", text)


def _grams(text: str, size: int) -> Counter[object]:
    words = words_of(text)
    return Counter(zip(*(words[start:] for start in range(min(size, len(words)))), strict=False))
