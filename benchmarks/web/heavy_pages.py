"""Invented pages with the size and the make-up of real news and shop pages."""

import json
import random
from collections.abc import Callable
from dataclasses import dataclass
from itertools import cycle

from benchmarks.web.assets import Assets


@dataclass(frozen=True)
class Kind:
    """The means for one kind of page."""

    type: str  # in schema.org's terms
    links: int
    list_items: int
    divs: int
    spans: int
    paragraphs: int
    images: int
    inputs: int
    metas: int
    drawings: int
    scripts: int
    other_tags: int
    depth: int  # of the divs
    paragraph_bytes: int  # of one
    label_bytes: int  # of one link's or other short element's text
    indent_bytes: int  # before one element
    script_bytes: int
    json_bytes: int
    style_bytes: int
    drawing_bytes: int


# Fitted to 80 pages of Zyte's article extraction benchmark, and 70 of its product extraction benchmark.
ARTICLE = Kind(
    type="NewsArticle", links=126, list_items=91, divs=143, spans=39, paragraphs=26, images=22, inputs=11, metas=58,
    drawings=7, scripts=36, other_tags=105, depth=8, paragraph_bytes=210, label_bytes=12,
    indent_bytes=10, script_bytes=51_700, json_bytes=4200, style_bytes=30_600, drawing_bytes=7300,
)  # fmt: skip
PRODUCT = Kind(
    type="Product", links=572, list_items=463, divs=751, spans=345, paragraphs=22, images=56, inputs=184, metas=40,
    drawings=14, scripts=100, other_tags=535, depth=11, paragraph_bytes=210, label_bytes=15,
    indent_bytes=12, script_bytes=131_200, json_bytes=6800, style_bytes=243_100, drawing_bytes=11_700,
)  # fmt: skip
_MIX = [ARTICLE] * 4 + [PRODUCT] * 3
_OTHER_TAGS = ("h3", "button", "label", "i", "strong", "time", "small")
_MENU_ITEMS = 7
_TRACKING_BYTES = 30


class HeavyPageMaker:
    def __init__(self, rng: random.Random, prose: str) -> None:
        self._rng, self._prose, self._assets = rng, prose, Assets(rng, prose)
        self._kinds = cycle(_MIX)

    def make(self, must_link: list[str], other_link: Callable[[], str]) -> bytes:
        kind, assets = next(self._kinds), self._assets
        markup, code = self._scale(0.6), self._scale(0.9)
        links = must_link + [other_link() for _ in range(round(kind.links * markup) - len(must_link))]
        script_size = kind.script_bytes * code / (kind.scripts - 2)  # the other two hold JSON
        blocks = [
            *self._navigation(kind, links),
            *self._furniture(kind, markup),
            *(f"<script>{assets.script(script_size * self._scale(1))}</script>" for _ in range(kind.scripts - 2)),
            self._main_text(kind),
            f'<script type="application/json">{assets.json(kind.json_bytes * code)}</script>',
        ]
        self._rng.shuffle(blocks)
        body = self._nest(kind, blocks, round(kind.divs * markup))
        return f'<!DOCTYPE html><html lang="en">{self._head(kind, code)}<body>{body}</body></html>'.encode()

    def _scale(self, spread: float) -> float:
        """A factor with a mean near one and a long tail, which is cut where the real pages' sizes end."""
        return min(self._rng.lognormvariate(-(spread**2) / 2, spread), 5)

    def _text(self, size: float) -> str:
        length = round(size * self._rng.uniform(0.4, 1.6))
        at = self._rng.randrange(len(self._prose) - length)
        return self._prose[at : at + length].replace('"', "'")

    def _start(self, kind: Kind, tag: str, attributes: str = "") -> str:
        if self._rng.random() < 0.6:
            attributes += f' class="{self._assets.class_names()}"'
        if self._rng.random() < 0.45:
            attributes += f' data-role="{self._assets.name()}"'
        if self._rng.random() < 0.38:
            attributes += f" data-track='{self._assets.json(_TRACKING_BYTES)}'"
        return f"\n{' ' * kind.indent_bytes}<{tag}{attributes}>"

    def _label(self, kind: Kind, tag: str, attributes: str = "") -> str:
        return f"{self._start(kind, tag, attributes)}{self._text(kind.label_bytes)}</{tag}>"

    def _head(self, kind: Kind, code: float) -> str:
        title = self._text(60)
        metas = "".join(f'<meta name="{self._assets.name()}" content="{self._text(60)}">' for _ in range(kind.metas))
        item = json.dumps({"@context": "https://schema.org", "@type": kind.type, "name": title})
        return (
            f'<head><meta charset="utf-8"><title>{title}</title>{metas}'
            f"<style>{self._assets.style_sheet(kind.style_bytes * code)}</style>"
            f'<script type="application/ld+json">{item}</script></head>'
        )

    def _navigation(self, kind: Kind, links: list[str]) -> list[str]:
        anchors = [self._label(kind, "a", f' href="{link}"') for link in links]
        listed = len(anchors) * kind.list_items // kind.links
        items = [f"{self._start(kind, 'li')}{anchor}</li>" for anchor in anchors[:listed]]
        menus = ("".join(items[at : at + _MENU_ITEMS]) for at in range(0, listed, _MENU_ITEMS))
        return [*(f"{self._start(kind, 'ul')}{menu}</ul>" for menu in menus), *anchors[listed:]]

    def _furniture(self, kind: Kind, scale: float) -> list[str]:
        path_size = kind.drawing_bytes / kind.drawings / 2 - 50

        def drawing() -> str:
            paths = "".join(f'<path d="{self._assets.outline(path_size)}"/>' for _ in range(2))
            return f'<svg viewBox="0 0 24 24">{paths}</svg>'

        makers: list[tuple[int, Callable[[], str]]] = [
            (kind.spans, lambda: self._label(kind, "span")),
            (kind.other_tags, lambda: self._label(kind, self._rng.choice(_OTHER_TAGS))),
            # An image has no source, which some crawlers would fetch and others would not.
            (kind.images, lambda: self._start(kind, "img", f' alt="{self._text(40)}"')),
            (kind.inputs, lambda: self._start(kind, "input", f' type="hidden" name="{self._assets.name()}"')),
            (kind.drawings, drawing),
        ]
        return [make() for count, make in makers for _ in range(round(count * scale))]

    def _main_text(self, kind: Kind) -> str:
        count = round(kind.paragraphs * self._scale(0.6))
        paragraphs = "".join(f"<p>{self._text(kind.paragraph_bytes)}</p>" for _ in range(count))
        return f"<article><h1>{self._text(60)}</h1>{paragraphs}</article>"

    def _nest(self, kind: Kind, blocks: list[str], divs: int) -> str:
        """Spreads the blocks over a tree of divs, whose depth wanders about that of the kind."""
        starts = sorted(self._rng.randrange(len(blocks)) for _ in range(divs))
        parts, depth, done = [], 0, 0
        for start in starts:
            ended = 0
            while self._rng.random() < (depth - ended) / (2 * kind.depth):
                ended += 1
            parts += [*blocks[done:start], "</div>" * ended, self._start(kind, "div")]
            depth, done = depth - ended + 1, start
        return "".join([*parts, *blocks[done:], "</div>" * depth])
