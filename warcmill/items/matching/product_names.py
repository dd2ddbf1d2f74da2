"""A shop's title for a product, taken apart into words, measures and choices."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from warcmill.items.extract.words import folded
from warcmill.items.matching.measures import Measure, take_measures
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


class Word(NamedTuple):
    text: str
    phrase: int  # Punctuation, measures and descriptions end a phrase.
    is_telling: bool


class Name(NamedTuple):
    words: tuple[Word, ...]  # in order, without noise
    runs: tuple[tuple[int, int, str], ...]  # of words, without their spaces: WH-1000 XM5 is WH1000XM5
    spellings: frozenset[str]  # of the runs, and of sizes without their unit
    measures: frozenset[Measure]
    choices: frozenset[tuple[str, str]]


def read_name(title: str) -> Name:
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
    """Long enough to name one model, and not that of a chip or a standard, which many models share."""
    is_coded = len(word) >= 5 and re.search(r"\d{3}|\d[a-z]+\d", word) and not re.search("[a-z]{5}", word)
    return bool(is_coded) and (not _COMPONENT.fullmatch(word) or bool(re.fullmatch(r"\d+[a-z]{2}\d[a-z]?", word)))


def _words(text: str) -> Iterator[Word]:
    phrase = 0
    for token in _TOKEN.findall(text):
        word = _usual(token)
        if not word[0].isalnum() or word in BREAKS:
            phrase += 1
        elif word not in NOISE:
            is_telling = word not in DESCRIPTIONS and word not in _CHOICE
            phrase += not is_telling
            yield Word(word, phrase, is_telling)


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
