"""A shop's title for a product, taken apart into words, measures and choices."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from warcmill.items.extract.words import folded
from warcmill.items.matching.grouping import Verdict
from warcmill.items.matching.measures import Measure, take_measures, unmatched
from warcmill.items.matching.product_words import BREAKS, CHOICES, DESCRIPTIONS, NOISE, OTHER_GOODS, SYNONYMS, VARIANTS

_MAX_WORDS = 40
_MAX_JOINED = 4
_CHOICE = {word: (topic, choice) for topic, words in CHOICES.items() for word, choice in words.items()}
_USUAL = VARIANTS | OTHER_GOODS | SYNONYMS
_KNOWN = DESCRIPTIONS | NOISE | _USUAL.keys() | _CHOICE.keys()
_REWRITES = [
    (re.compile(pattern), replacement)
    for pattern, replacement in [
        (r"(?<=.{12}) \| [^|\d]*$|\b[\w-]+\.(?:com|co\.uk|de|fr|es|it|nl|net|example)\b", ","),  # the shop's name
        (r"[$€£] ?\d[\d.,]*|\d+ ?% off|\b\d[ -](?:year|jahre?) (?:warranty|guarantee|garantie)|next[ -]day", ","),
        # Phrases whose words and numbers would otherwise be taken for a model's.
        (r"\bwin(?:dows)? ?1[01](?: (?:pro|home))?|\b(?:bluetooth|wi-?fi|usb|pcie|hdmi|android) ?\d[\d.]*e?\b", ","),
        (r"\b1\dth gen\w* (?=intel|core|i\d)|\bm\.2\b|\b(?:charging|carry\w*) case\b|\b\d{3,4} ?x ?\d{3,4}p?\b", ","),
        (r"\bultra[ -]?(?:hd|thin|slim|light\w*|portable|fast|wide)\b|\bsuper retina|\bdigital (?=cam)", ","),
        (r"(?:(?<=\dv)|(?<=\d v)|(?<=volt)) max\b", ","),
        (
            r"\b(?:with|mit|in|incl?\.?) (?:\w+ )?(?:case|cover|charger|strap)\b",
            ",",
        ),
        (r"(?<=[a-z])['’](?=[a-z])", ""),
        (r"(?<=[a-z\d])(?<!hd)(?<!\d[gt]b)\+(?![a-z\d])", " plus "),
        (r"\b(\d+)(?:st|nd|rd|th|e|\.)(?= ?-?(?:gen|ed|aufl))", r"\1 "),
        (r"\b(?:(?:gen|mk|mark)\.? ?(?=\d|i+\b|iv\b)|g(?=\d\d?\b))", " "),
        (r"(?:(?<=\d)|(?<=\bpro))(?=(?:pro|max|plus|mini|ultra|lite|ti|fe|xt|ii+)\b)", " "),
        (r"\b([a-z]{1,2})-(?=[a-z]?\d)", r"\1"),
        (r"\bps ?([345])\b", r"playstation \1"),
        (r"\b(wi|blu|gore|e|t|pre|usb|air|x)[ -](fi|ray|tex|book|reader|shirt|owned|c|fryer)\b", r"\1\2"),
        (r"\b(?:extra|x)[ -]?large\b", "xl"),
        (r"\bw(\d\d) ?[/x]? ?l(\d\d)\b|\b(\d\d)w ?[/x]? ?(\d\d)l\b|\b([234]\d) ?[x/] ?(3\d)\b", r",w\1\3\5 l\2\4\6,"),
    ]
]
_TOKEN = re.compile(r"[^\W_]+(?:(?<=\d)\.\d[^\W_]*)*|[,;:|()\[\]–—]| - ")
_COMPONENT = re.compile(r"(?:rtx|gtx|rx|g?ddr|lpddr|ipx?|i[3579]|[abxz]\d\d0$)\d*[a-z]{0,3}|\d{4,5}[a-z]{1,2}\d?[a-z]?")


class _Word(NamedTuple):
    text: str
    phrase: int  # Punctuation, measures and descriptions end a phrase.
    is_telling: bool


class Name(NamedTuple):
    """A product's title, taken apart."""

    words: tuple[_Word, ...]  # in order, without noise
    runs: tuple[tuple[int, int, str], ...]  # of words, without their spaces: WH-1000 XM5 is WH1000XM5
    spellings: frozenset[str]  # of the runs, and of sizes without their unit
    measures: frozenset[Measure]
    choices: frozenset[tuple[str, str]]


def read_name(title: str) -> Name:
    """Splits a shop's title for a product into words, measures and choices."""
    text = folded(title)
    for pattern, replacement in _REWRITES:
        text = pattern.sub(replacement, text)
    measures, text = take_measures(text)
    words = tuple(_words(text))[:_MAX_WORDS]
    runs = tuple(_runs([word.text for word in words]))
    sizes = {size for measure in measures if (size := measure.nominal_size())}
    choices = frozenset(_CHOICE[word.text] for word in words if word.text in _CHOICE)
    return Name(words, runs, frozenset(sizes.union(run for _, _, run in runs)), measures, choices)


def is_part_number(word: str) -> bool:
    """Whether a word is a code that names one model, and not a chip or standard that many share."""
    is_coded = len(word) >= 5 and re.search(r"\d{3}|\d[a-z]+\d", word) and not re.search("[a-z]{5}", word)
    return bool(is_coded) and (not _COMPONENT.fullmatch(word) or bool(re.fullmatch(r"\d+[a-z]{2}\d[a-z]?", word)))


def _words(text: str) -> Iterator[_Word]:
    phrase = 0
    for token in _TOKEN.findall(text):
        word = _usual(token)
        if not word[0].isalnum() or word in BREAKS:
            phrase += 1
        elif word not in NOISE:
            is_telling = word not in DESCRIPTIONS and word not in _CHOICE
            phrase += not is_telling
            yield _Word(word, phrase, is_telling)


def _usual(word: str) -> str:
    if not word.isalpha():
        return re.sub(r"^0(?=\d$)|\.0$|\.", "", word)
    if word not in _KNOWN and len(word) > 3 and not word.endswith("ss"):
        word = word.removesuffix("s")
    return _USUAL.get(word, word)


def _runs(words: Sequence[str]) -> Iterator[tuple[int, int, str]]:
    for start in range(len(words)):
        for end in range(start + 1, min(start + _MAX_JOINED, len(words)) + 1):
            if end - start > 1 and words[end - 2][-1].isdigit() and words[end - 1][0].isdigit():
                break
            yield start, end, "".join(words[start:end])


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
    """Whether two titles name one model. Near misses share nearly all words, so the leftover words decide."""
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
        pattern = re.sub(r"\d+", "9", re.sub(r"\D+", "a", code)) + "+" * (len(code) > 3)
        return "year" if _YEAR.fullmatch(code) else pattern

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
