"""Two versions of a long text, cut down to the words that differ and those around them."""

import re
from difflib import SequenceMatcher
from itertools import accumulate, takewhile

_WHOLE = 200  # characters. A shorter text is quoted as it is.
_CONTEXT = 40
_MAX_STRETCH, _MAX_QUOTE = 400, 4000
_MAX_COMPARED = 4000  # words, since the comparison is quadratic
# A word takes its trailing space. In scripts without spaces, each character is one.
_WORD = re.compile(r"[^\s\u0e00-\u109f\u2e80-\u9fff\uff00-\uffef]{1,60}\s*|.\s*", re.DOTALL)

_Span = tuple[int, int]  # of words


def in_context(old: str, new: str) -> tuple[str, str]:
    """Both texts, with … in place of long stretches that they share."""
    if max(len(old), len(new)) <= _WHOLE:
        return old, new
    olds, news = _WORD.findall(old), _WORD.findall(new)
    edits = _edits(olds, news)
    return _quote(olds, [edit[0] for edit in edits]), _quote(news, [edit[1] for edit in edits])


def _edits(olds: list[str], news: list[str]) -> list[tuple[_Span, _Span]]:
    start = _shared(olds, news)
    end = _shared(olds[start:][::-1], news[start:][::-1])
    old_end, new_end = len(olds) - end, len(news) - end
    if max(old_end, new_end) - start > _MAX_COMPARED:
        return [((start, old_end), (start, new_end))]
    steps = SequenceMatcher(None, olds[start:old_end], news[start:new_end], autojunk=False).get_opcodes()
    return [((start + a, start + b), (start + c, start + d)) for kind, a, b, c, d in steps if kind != "equal"]


def _shared(olds: list[str], news: list[str]) -> int:
    return sum(takewhile(bool, map(str.__eq__, olds, news)))


def _quote(words: list[str], spans: list[_Span]) -> str:
    text, places = "".join(words), list(accumulate(map(len, words), initial=0))
    kept: list[list[int]] = []
    for first, end in spans or [(0, 0)]:
        start, stop = places[first], places[end]
        while first and start - places[first] < _CONTEXT:
            first -= 1
        while end < len(words) and places[end] - stop < _CONTEXT:
            end += 1
        pieces = [(places[first], places[end])]
        if stop - start > _MAX_STRETCH:
            pieces = [(places[first], start + _MAX_STRETCH // 2), (stop - _MAX_STRETCH // 2, places[end])]
        for start, stop in pieces:
            if kept and start <= kept[-1][1]:
                kept[-1][1] = stop
            else:
                kept.append([start, stop])
    parts = [""] * (kept[0][0] > 0) + [text[a:b].strip() for a, b in kept] + [""] * (kept[-1][1] < len(text))
    quote = " … ".join(parts).strip()
    return f"{quote[:_MAX_QUOTE]} … and more" if len(quote) > _MAX_QUOTE else quote
