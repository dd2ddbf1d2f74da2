"""The numbers by which the model judges each block: a row for each feature, and a column for each block.

A change here calls for training the model again.
"""

import re
from collections import Counter
from collections.abc import Iterable
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from turbohtml import Element

from warcmill.parse.content.blocks import Outline
from warcmill.parse.content.cues import ELEMENT_CUES, FURNITURE, WORD_CUES, cues_of_text, element_cues
from warcmill.parse.content.head import Head

Numbers = NDArray[np.float32]
Places = NDArray[np.intp]

_AROUND = np.array([(-8, 0), (1, 9), (1, 4), (-25, 25)])
_BEFORE_AND_AFTER, _NEAR = np.array([(-5, 0), (1, 6), (-20, 0), (1, 21)]), np.array([(-5, 6)])
_LEVELS = 6  # of ever larger boxes around a block
_SHORT = 60  # bytes. A block counts as prose for what it has beyond this.
_MAX_REPEATS = 12  # of a link that says something, unlike "Read more"
_SENTENCE_ENDS = frozenset('.!?…。！？।؟"”»)')
_TAGS = {"p": 1, "li": 2, "div": 3, "td": 4, "dd": 5, "dt": 6, "pre": 7, "table": 8}
_SHORT_BY_NATURE = frozenset(("li", "dt", "dd", "pre", "table"))
_COMMENTS = element_cues("comments")
_CHARACTERS = b"0123456789", bytes(range(65, 91)), b",", b".", b"$\xac\xa3", b"|\xb7\xa2>/", b"\n", b"?"
_CLASS_OF_BYTE = bytes(next((n for n, own in enumerate(_CHARACTERS, 1) if byte in own), 0) for byte in range(256))
_SCHEMAS = "Article|BlogPosting", "NewsArticle", "Product", "ItemList|CollectionPage", "DiscussionForumPosting|QAPage"
_SCHEMA = re.compile('"@type": ?\\[?"(?:' + "|".join(f"({names})" for names in _SCHEMAS) + ')"')
_PATHS = [
    re.compile(rf"[/.](?:{words})(?![a-z])")
    for words in (
        r"blogs?|news|articles?|posts?|20\d\d",
        "docs?|documentation|reference|api|manual|guide|tutorials?|wiki|learn",
        "forums?|t|threads?|topic|questions|discuss\\w*|community|viewtopic|comments",
        "products?|p|dp|item",
        "collections?|category|categories|c|shop|tags?",
        "services?|solutions?|features|pricing|platform",
    )
]


class Features:
    """The features of one page, which must have a block."""

    def __init__(self, root: Element, outline: Outline, head: Head) -> None:
        self._root, self._head = root, head
        self.says_article = "article:published_time" in head.metas
        self._blocks, self._boxes = blocks, boxes = outline
        self._texts = [block.text for block in blocks]
        self._encoded = [text.encode(errors="replace") for text in self._texts]
        self.sizes = np.array(list(map(len, self._encoded)), np.float32)  # which evens out scripts of few characters
        self._own = np.array([block.box.number for block in blocks])
        self._first, self._end = np.array([box.first for box in boxes]), np.array([box.end for box in boxes])
        self._parent = np.array([(box.parent or box).number for box in boxes])
        self._around = self._larger_boxes()
        linked = [0] * len(blocks)
        for number, block in enumerate(blocks):
            for text, style in block.runs:
                if style.href is not None:
                    linked[number] += len(text.strip())
        self._linked = np.minimum(np.array(linked, np.float32) / list(map(len, self._texts)), 1)
        self._is_sentence = _octets([text[-1] in _SENTENCE_ENDS for text in self._texts]).astype(np.float32)
        self._prose = np.maximum(self.sizes * (1 - self._linked) - _SHORT / (1 + self._is_sentence), 0)
        self._levels = np.array([block.level for block in blocks])
        self._repeats = np.array(list(map(Counter(self._texts).__getitem__, self._texts)))
        self.is_repeated_link = (self._linked > 0.9) & (self._repeats > _MAX_REPEATS)
        self._kinds = self._kinds_of_blocks()
        self._section = np.cumsum(self._levels > 0)
        self.in_article, *self._of_article = self._article()

    @cached_property
    def of_blocks(self) -> Numbers:
        """All that can be told before any block is judged."""
        page = np.repeat(self._of_page[:, None], len(self._blocks), axis=1)
        own = [*self._cues(), *self._own_text(), *self._place(), *self._surroundings()]
        return _rows([*own, self.in_article, *self._of_article, page], len(self._blocks))

    @cached_property
    def _of_page(self) -> Numbers:
        head, total = self._head, self.sizes.sum()
        schemas = {match.lastindex for text in head.json_ld for match in _SCHEMA.finditer(text)}
        url, kind = head.own_url[:500].lower(), head.metas.get("og:type", "")
        counts = Counter([element.tag for element in self._root.select("pre, article, time")])
        return np.array(
            [
                *(total, len(self.sizes), self._prose.sum(), self._prose.sum() / total),
                *(number in schemas for number in range(1, len(_SCHEMAS) + 1)),
                *(bool(path.search(url)) for path in _PATHS),
                *("article" in kind, "product" in kind, self.says_article),
                *(url.rstrip("/").count("/"), url.count("-")),
                *(counts["pre"] > 1, counts["article"] > 3, counts["time"] > 3),
            ],
            np.float32,
        )

    def of_first_opinion(self, chances: Numbers) -> Numbers:
        """What a first judgement of all blocks says of each one's neighbours."""
        sizes, kept = self.sizes, chances * self.sizes
        total, before = kept.sum() + 1, kept.cumsum() - kept
        is_sure = (chances > 0.5) & (sizes > _SHORT)
        in_boxes, sizes_of_boxes = self._sums(kept)[self._around], self._sums(sizes)[self._around]
        of_kind = np.bincount(self._kinds, kept)[self._kinds]
        return _rows(
            [
                *(chances, *_shifted(chances, (-3, -2, -1, 1, 2, 3)), before / total, (total - before - kept) / total),
                _windows(kept, _AROUND) / (_windows(sizes, _AROUND) + 1),
                *(in_boxes / total, (in_boxes - kept) / (sizes_of_boxes - sizes + 1)),
                *(of_kind / total, of_kind / np.bincount(self._kinds, sizes)[self._kinds]),
                np.bincount(self._section, kept)[self._section] / np.bincount(self._section, sizes)[self._section],
                *(_steps_since(is_sure), _steps_since(is_sure[::-1])[::-1], self._in_tightest_box(kept, 0.8)),
                *(np.full(len(sizes), value) for value in (total, (kept * chances).sum() / total, chances.max())),
            ],
            len(sizes),
        )

    def of_main_text(self, chances: Numbers) -> Numbers:
        """The page as a whole, by which its type is told."""
        kept, is_present = chances * self.sizes + 1e-6, self.of_blocks[: len(ELEMENT_CUES)] < 1
        shares = [is_present @ weights / weights.sum() for weights in (kept, self.sizes)]
        return np.concatenate([self.of_blocks @ kept / kept.sum(), *shares, [kept.sum(), chances.sum()]], dtype="f4")

    def _own_text(self) -> list[NDArray[np.generic]]:
        texts, sizes, count = self._texts, self.sizes, len(self._texts)
        classes = np.frombuffer(b"".join(self._encoded).translate(_CLASS_OF_BYTE), np.uint8)
        marked = np.flatnonzero(classes)
        owners = np.cumsum(sizes, dtype=np.int64).searchsorted(marked, "right")
        characters = np.bincount((classes[marked].astype(np.intp) - 1) * count + owners, None, len(_CHARACTERS) * count)
        firsts = dict(zip(reversed(texts), range(count - 1, -1, -1), strict=True))
        metas, title = self._head.metas, self._head.title
        stated = "".join([metas.get("description", ""), metas.get("og:description", ""), *self._head.json_ld])[:8000]
        marks = [block.runs[0][1].marks if block.runs else 0 for block in self._blocks]
        return [
            *(sizes, self._linked, self._is_sentence, self._prose, self._levels, characters.reshape(-1, count) / sizes),
            self._repeats,
            np.arange(count) - np.fromiter(map(firsts.__getitem__, texts), np.intp, count),
            _octets([text[-1] == ":" for text in texts]),
            _octets([text.endswith(("...", "…", "…]")) for text in texts]),
            _octets([len(text) > 40 and text[:30] in stated for text in texts]),
            _octets([len(text) > 8 and text in title for text in texts]),
            _octets([_TAGS.get(block.box.tag, 0) for block in self._blocks]),
            np.array([len(block.runs) for block in self._blocks]),
            _bits(marks, 3),
        ]

    def _place(self) -> list[NDArray[np.generic]]:
        sizes, prose, numbers = self.sizes, self._prose, np.arange(len(self.sizes))
        is_h1 = self._levels == 1
        headline = next((n for n in np.flatnonzero(is_h1) if self._texts[n][:20] in self._head.title), is_h1.argmax())
        before, prose_before = sizes.cumsum() - sizes, prose.cumsum() - prose
        holds_headline = (self._first <= headline) & (headline < self._end)
        return [
            *(numbers / len(sizes), len(sizes) - numbers, before / sizes.sum(), prose_before / (prose.sum() + 1)),
            *((numbers - headline) * is_h1.any(), prose_before - prose_before[headline], prose.sum() - prose_before),
            *(is_h1.cumsum(), _steps_since(self._levels > 0), self._smallest_share(holds_headline, sizes)),
            *(self._in_tightest_box(prose, share) for share in (0.55, 0.75, 0.9)),
        ]

    def _surroundings(self) -> list[NDArray[np.generic]]:
        sizes, prose, around, kinds = self.sizes, self._prose, self._around, self._kinds
        in_links, totals = sizes * self._linked, self._sums(sizes)[around]
        counts, of_kind = (self._end - self._first)[around], np.bincount(kinds, sizes)[kinds]
        siblings = np.bincount(self._parent[self._outermost])[self._parent[self._outermost[around[:3]]]]
        return [
            *(counts, totals / counts, self._sums(in_links)[around] / totals, siblings),
            *(self._sums(prose)[around] / (prose.sum() + 1), self._sums(self._levels > 0)[around[:3]] / counts[:3]),
            *(row for own in (sizes, self._linked, self._levels) for row in _shifted(own, (-2, -1, 1, 2))),
            _windows(prose, _BEFORE_AND_AFTER),
            _windows(in_links, _NEAR) / _windows(sizes, _NEAR),
            *(np.bincount(kinds)[kinds], of_kind / np.bincount(kinds)[kinds], of_kind / sizes.sum()),
            np.bincount(kinds, prose)[kinds] / (prose.sum() + 1),
            np.bincount(self._section, prose)[self._section],
        ]

    def _cues(self) -> list[NDArray[np.generic]]:
        """Names mislead: `content-and-sidebar` holds the article. So a cue comes with its box's size."""
        shares = self._sums(self.sizes) / self.sizes.sum()
        around = np.full((len(ELEMENT_CUES), len(self.sizes)), 2, np.float32)
        bits = _bits([box.cues for box in self._boxes], len(ELEMENT_CUES)).T
        numbers, cues = np.divmod(np.flatnonzero(bits.view(np.bool_))[::-1], len(ELEMENT_CUES))
        columns = cues, self._first[numbers], self._end[numbers], shares[numbers]
        for cue, first, end, share in zip(*(column.tolist() for column in columns), strict=True):
            around[cue, first:end] = share
        around[_bits([block.cues for block in self._blocks], len(ELEMENT_CUES)) > 0] = 0
        words = _bits(list(map(cues_of_text, self._texts)), len(WORD_CUES))
        headings = np.maximum.accumulate(np.where(self._levels > 0, np.arange(len(self.sizes)), 0))
        return [around, words, words[:, headings]]

    def _article(self) -> list[NDArray[np.generic]]:
        """The one box with the most prose and the fewest links, less its furniture. On a news page that is the text."""
        sizes, boxes, parents = self.sizes, self._boxes, self._parent.tolist()
        is_link, plain = self._linked > 0.6 + 0.3 * self._is_sentence, sizes * (1 - self._linked)
        is_whole = (self._is_sentence > 0) | (
            _octets([block.box.tag in _SHORT_BY_NATURE for block in self._blocks]) > 0
        )
        own = np.where(is_whole, np.maximum(plain - _SHORT / 2, plain / 4), np.maximum(plain - _SHORT, -10) / 2)
        own = np.where(is_link, -sizes / 2, own * (self._levels != 1))
        worth = np.bincount(self._own, own, len(boxes)).tolist()
        trust = [0.05 if box.cues & _COMMENTS else 0.4 if box.cues & FURNITURE else 1.0 for box in boxes]
        is_clean, tops = np.array(trust) == 1, list(range(len(boxes)))  # `tops`: the nearest furniture around each
        for number in np.flatnonzero(is_clean[:-1]).tolist():
            worth[parents[number]] += worth[number]
        for number in range(len(boxes) - 2, -1, -1):
            if trust[number] == 1:
                tops[number] = tops[parents[number]]
            if trust[number] > (above := trust[parents[number]]):
                trust[number] = above
        worths, numbers, top = np.array(worth), np.arange(len(sizes)), np.array(tops)
        best = (worths * trust).argmax()
        is_inner = (self._first >= self._first[best]) & (self._end <= self._end[best]) & (top == top[best]) & is_clean
        inner = np.flatnonzero(is_inner & (worths >= 0.85 * worths[best]) & (self._end - self._first > 1))
        best = inner[0] if len(inner) else best
        is_inside = (numbers >= self._first[best]) & (numbers < self._end[best])
        is_text = is_inside & (top[self._own] == top[best]) & ~is_link
        before, after = np.cumsum(is_text & (own > 0)), np.cumsum((is_text & (own > 0))[::-1])[::-1]
        is_article = is_text & (before > 0) & (after > 0)
        furniture = (self._sums(sizes) / sizes.sum())[top[self._own]]
        share = np.full(len(sizes), self._prose @ is_article / (self._prose.sum() + 1))
        return [is_article, is_inside, is_text, is_article * share, before, after, own, furniture, share]

    def _larger_boxes(self) -> Places:
        """For each block, the boxes around it of which each holds more than the one before."""
        counts = self._end - self._first
        self._outermost = np.where(counts[self._parent] == counts, self._parent, np.arange(len(counts)))
        for _ in range(8):
            self._outermost = self._outermost[self._outermost]
        larger = self._parent[self._outermost]
        levels = [np.where(counts[self._own] == 1, larger[self._own], self._own)]
        while len(levels) < _LEVELS:
            levels.append(larger[levels[-1]])
        return np.array(levels)

    def _kinds_of_blocks(self) -> Places:
        """Blocks are of a kind if the tags and cues of all their boxes are the same, as in the cards of a listing."""
        numbers: dict[tuple[int, str, int], int] = {}
        kinds = [0] * len(self._boxes)
        for box, parent in zip(reversed(self._boxes), self._parent[::-1].tolist(), strict=True):
            kinds[box.number] = numbers.setdefault((kinds[parent], box.tag, box.cues), len(numbers))
        return np.array(kinds)[self._own]

    def _sums(self, values: NDArray[np.generic]) -> NDArray[np.float64]:
        """For each box, of the values of its blocks."""
        running = _running(values)
        return running[self._end] - running[self._first]

    def _in_tightest_box(self, weights: Numbers, share: float) -> Places:
        """How many blocks away each is from the smallest box that holds such a share of the weights."""
        box, numbers = (self._sums(weights) >= share * weights.sum()).argmax(), np.arange(len(weights))
        return np.minimum(numbers - self._first[box], 0) + np.maximum(numbers - self._end[box] + 1, 0)

    def _smallest_share(self, is_chosen: NDArray[np.bool_], weights: Numbers) -> Numbers:
        """For each block, the share of the weights in the smallest chosen box around it."""
        shares, of_boxes = np.ones(len(weights), np.float32), self._sums(weights) / weights.sum()
        for box in np.flatnonzero(is_chosen)[::-1]:
            shares[self._first[box] : self._end[box]] = of_boxes[box]
        return shares


def _octets(values: Iterable[int]) -> NDArray[np.uint8]:
    """Several times as quick as np.array."""
    return np.frombuffer(bytes(values), np.uint8)


def _rows(parts: list[NDArray[np.generic]], columns: int) -> Numbers:
    """As np.vstack, without its cost for each part."""
    return np.concatenate(parts, axis=None, dtype="f4").reshape(-1, columns)


def _bits(values: list[int], count: int) -> NDArray[np.uint8]:
    octets = np.array(values, "<u8").view(np.uint8).reshape(-1, 8)
    return np.unpackbits(octets, axis=1, count=count, bitorder="little").T


def _shifted(values: NDArray[np.generic], steps: tuple[int, ...]) -> list[NDArray[np.generic]]:
    padded = np.concatenate((np.zeros(3), values, np.zeros(3)))
    return [padded[3 + step : 3 + step + len(values)] for step in steps]


def _running(values: NDArray[np.generic]) -> NDArray[np.float64]:
    """The sum of the values before each place, and then that of all."""
    running = np.zeros(len(values) + 1)
    running[1:] = values
    return running.cumsum()


def _windows(values: NDArray[np.generic], reaches: Places) -> NDArray[np.float64]:
    """For each reach and place, the sum of the values from its start up to its end, counted from that place."""
    starts, ends = _running(values).take(reaches.T[..., None] + np.arange(len(values)), mode="clip")
    return ends - starts


def _steps_since(is_marked: NDArray[np.bool_]) -> Places:
    places = np.arange(len(is_marked))
    return places - np.maximum.accumulate(np.where(is_marked, places, -1000))
