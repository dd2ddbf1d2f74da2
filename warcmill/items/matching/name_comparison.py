"""Whether two shops' titles name one model.

Near misses share nearly all their words, so it is judged by what is left over rather than by what is shared.
"""

import re
from collections.abc import Callable
from typing import NamedTuple

from warcmill.items.matching.grouping import Verdict
from warcmill.items.matching.measures import unmatched
from warcmill.items.matching.product_names import Name, is_part_number
from warcmill.items.matching.product_words import OTHER_GOODS, VARIANTS

_SHORT_CODE = 4
_LONG_WORD = 6
_YEAR = re.compile(r"20[0-3]\d|19[89]\d")


class _Extra(NamedTuple):
    """A telling word that the other name lacks."""

    text: str
    before: str  # the nearest shared word before it in its phrase: `Dune` Messiah
    is_attached: bool  # to a shared word, on either side
    is_last: bool  # in its phrase


class _Side(NamedTuple):
    shared: list[str]
    extras: list[_Extra]


def compare(one: Name, other: Name) -> Verdict:
    own_measures = unmatched(one.measures, other.measures), unmatched(other.measures, one.measures)
    topics = _disputed_topics(one, other)
    if own_measures[0] & own_measures[1] or topics - {"kind"}:
        return Verdict.DIFFERENT
    left, right = _side(one, other), _side(other, one)
    extras = left.extras + right.extras
    if any(extra.text in OTHER_GOODS for extra in extras) or _have_rival_codes(left, right):
        return Verdict.DIFFERENT
    if any(map(is_part_number, left.shared + right.shared)):
        return _despite_part_number(left, right)
    if topics or any(extra.text in VARIANTS for extra in extras):
        return Verdict.DIFFERENT
    if _both(left, right, lambda extra: extra.is_attached and not _is_code(extra.text)):
        return Verdict.DIFFERENT
    if _both(left, right, lambda extra: is_part_number(extra.text) or (bool(extra.before) and _is_code(extra.text))):
        return Verdict.DIFFERENT
    if "count" in own_measures[0] | own_measures[1] or any(map(_may_name_a_model, extras)):
        return Verdict.UNSURE
    if _may_be_another_colour(one, left, other) or _may_be_another_colour(other, right, one):
        return Verdict.UNSURE
    is_measured = any(measure.equals(each) for measure in one.measures for each in other.measures)
    is_alike = not (extras or any(own_measures)) and one.choices == other.choices and bool(left.shared and one.choices)
    return Verdict.SAME if is_alike or _is_enough(left, right, is_measured) else Verdict.UNSURE


def _disputed_topics(one: Name, other: Name) -> set[str]:
    """Black and white is not black and red, but a laptop with a camera may be a laptop with a keyboard."""
    topics = {topic for topic, _ in one.choices - other.choices} & {topic for topic, _ in other.choices - one.choices}
    return topics - {topic for topic, _ in one.choices & other.choices if topic != "colour"}


def _side(name: Name, other: Name) -> _Side:
    covered = {index for start, end, run in name.runs if run in other.spellings for index in range(start, end)}
    covered |= {
        index
        for index, word in enumerate(name.words)
        if index not in covered and any(_is_misspelling(word.text, each.text) for each in other.words)
    }
    shared = [(index, word) for index, word in enumerate(name.words) if word.is_telling and index in covered]
    extras = []
    for index, word in enumerate(name.words):
        if word.is_telling and index not in covered:
            beside = [(place, each.text) for place, each in shared if each.phrase == word.phrase]
            before = next((text for place, text in reversed(beside) if place < index), "")
            is_last = index + 1 == len(name.words) or name.words[index + 1].phrase != word.phrase
            extras.append(_Extra(word.text, before, bool(beside), is_last))
    return _Side([word.text for _, word in shared], extras)


def _is_misspelling(one: str, other: str) -> bool:
    """Of a long word, by a letter too many, or two that are swapped. Another letter often makes another model."""
    if len(one) < _LONG_WORD or len(other) < _LONG_WORD or one[0] != other[0] or not (one + other).isalpha():
        return False
    short, long = sorted((one, other), key=len)
    if len(short) == len(long):
        return any(long[:at] + long[at + 1] + long[at] + long[at + 2 :] == short for at in range(len(long) - 1))
    # At the end it may be a model's letter, as in PowerShot and PowerShotG.
    return any(long[:at] + long[at + 1 :] == short for at in range(len(long) - 1))


def _both(left: _Side, right: _Side, test: Callable[[_Extra], bool]) -> bool:
    return any(map(test, left.extras)) and any(map(test, right.extras))


def _is_code(word: str) -> bool:
    return len(word) == 1 or not word.isalpha()


def _have_rival_codes(left: _Side, right: _Side) -> bool:
    """S23 and S24 are rivals. A part number on one side and a year on the other are not."""

    def shape(code: str) -> str:
        return (
            "year" if _YEAR.fullmatch(code) else re.sub(r"\d+", "9", re.sub(r"\D+", "a", code)) + "+" * (len(code) > 3)
        )

    ones, others = ([extra.text for extra in side.extras if _is_code(extra.text)] for side in (left, right))
    return any(
        shape(a) == shape(b) or a[:2] == b[:2] or a.startswith(b) or b.startswith(a) for a in ones for b in others
    )


def _despite_part_number(left: _Side, right: _Side) -> Verdict:
    """Titles that share one may differ in much else, but two makers may use the same number."""
    suffixes = [each.text for each in left.extras + right.extras if each.before and not each.before.isalpha()]
    if any(suffix in VARIANTS for suffix in suffixes):
        return Verdict.DIFFERENT
    has_more = max(len(left.shared), len(right.shared)) > 1 or not (left.extras and right.extras)
    is_extended = any(len(suffix) <= 2 for suffix in suffixes)
    is_extended |= any(each.is_attached and each.text in VARIANTS for each in left.extras + right.extras)
    is_swapped = len(left.extras) == len(right.extras) == 1 and _both(left, right, lambda extra: extra.is_attached)
    return Verdict.SAME if has_more and not is_extended and not is_swapped else Verdict.UNSURE


def _may_name_a_model(extra: _Extra) -> bool:
    """The 2 of AirPods Pro 2, and not that of 2 drawers."""
    if not _is_code(extra.text) or len(extra.text) > _SHORT_CODE or _YEAR.fullmatch(extra.text):
        return False
    return extra.is_attached or (extra.text.isdigit() and extra.is_last)


def _may_be_another_colour(name: Name, side: _Side, other: Name) -> bool:
    """Makers invent names for colours: Natural Titanium is not Blue Titanium."""
    has_colour = [any(topic == "colour" for topic, _ in each.choices) for each in (name, other)]
    words = [extra.text for extra in side.extras if extra.text != name.words[0].text]  # The first is the brand.
    return has_colour == [False, True] and len(words) == 1 and words[0].isalpha()


def _is_enough(left: _Side, right: _Side, is_measured: bool) -> bool:
    """The more that the shared words pin down, the more may be left over."""
    shared = max(left.shared, right.shared, key=len)
    has_code = any(map(_is_code, shared))
    if len(shared) + is_measured < 2:
        return False
    fewer, more = sorted(([each for each in side.extras if each.text.isalpha()] for side in (left, right)), key=len)
    if fewer:
        # One word for another is a choice that is not in our lists. Longer lists are each shop's own praise.
        return has_code and len(more) > 2
    if has_code:
        return True
    if len(shared) < 2 and len(left.extras + right.extras) > 1:
        return False
    return not any(extra.before if is_measured else extra.is_attached for extra in more)
