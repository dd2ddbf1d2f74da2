"""The measures of a text that the quality rules of Gopher, C4 and FineWeb test."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from warcmill.parse.quality.words import ends_sentence, is_word, sentence_count, tokens_of

_STOP_WORDS = frozenset(("the", "be", "to", "of", "and", "that", "have", "with"))
_SHORT_LINE = 30
ENOUGH_SENTENCES = 5
_TOP_NGRAMS, _DUPLICATE_NGRAMS = range(2, 5), range(5, 11)

# C4's rules for lines.
_FEWEST_WORDS, _LONGEST_WORD = 3, 1000
_without_citations = re.compile(r"\[(?:\d*|edit|citation needed)\]").sub
_NOTICES = ("terms of use", "privacy policy", "cookie policy", "uses cookies", "use of cookies", "use cookies")


class Signals(NamedTuple):
    """A text's quality signals. A name that ends in `_chars` is a share of its characters."""

    words: int
    mean_word_length: float
    alphabetic_words: float
    stop_words: int
    hashes_per_word: float
    ellipses_per_word: float
    bullet_lines: float
    ellipsis_lines: float
    duplicate_paragraphs: float
    duplicate_paragraph_chars: float
    duplicate_lines: float
    duplicate_line_chars: float
    top_2gram_chars: float
    top_3gram_chars: float
    top_4gram_chars: float
    duplicate_5gram_chars: float
    duplicate_6gram_chars: float
    duplicate_7gram_chars: float
    duplicate_8gram_chars: float
    duplicate_9gram_chars: float
    duplicate_10gram_chars: float
    # FineWeb measures the rest on the prose: the lines that C4's rules keep.
    lorem_ipsum: bool
    curly_bracket: bool
    few_sentences: bool
    punctuated_prose_lines: float
    short_prose_lines: float
    duplicate_prose_chars: float
    prose_lines_per_word: float


def measure(text: str) -> Signals:
    """The signals of a plain text. A share of nothing is 0."""
    tokens, lines = tokens_of(text), text.splitlines()
    counts = Counter(tokens)
    words = {token: count for token, count in counts.items() if is_word(token)}
    alphabetic = sum(count for token, count in words.items() if token.isalpha() or any(map(str.isalpha, token)))
    values = (
        word_count := sum(words.values()),
        _share(sum(len(word) * count for word, count in words.items()), word_count),
        _share(alphabetic, len(tokens)),
        len(_STOP_WORDS & counts.keys()),
        _share(text.count("#"), len(tokens)),
        _share(text.count("...") + text.count("…"), len(tokens)),
        _share(sum(line.lstrip().startswith(("•", "-")) for line in lines), len(lines)),
        _share(sum(line.rstrip().endswith(("...", "…")) for line in lines), len(lines)),
        *_duplicates(re.split(r"\n\n+", text.strip()), len(text)),
        *_duplicates(re.split(r"\n+", text), len(text)),
        *(_share(characters, len(text)) for characters in _ngram_characters(tokens)),
        *_of_prose(lines),
    )
    return Signals._make(values)


def _share(part: float, whole: int) -> float:
    return part / whole if whole else 0.0


def _duplicates(pieces: Sequence[str], characters: int) -> tuple[float, float]:
    """The share of the pieces that repeat an earlier one, and their share of the characters."""
    distinct = set(pieces)
    repeated_characters = sum(map(len, pieces)) - sum(map(len, distinct))
    return _share(len(pieces) - len(distinct), len(pieces)), _share(repeated_characters, characters)


def _ngram_characters(tokens: list[str]) -> Iterator[int]:
    """The characters in the commonest n-gram for each short n, and then in all repeated n-grams for each long n."""
    grams: dict[int, tuple[str, ...]] = dict(enumerate(zip(tokens)))
    for size in (*_TOP_NGRAMS, *_DUPLICATE_NGRAMS):
        # An n-gram can come twice only if both of its (n-1)-grams do, which soon leaves few places to look at.
        grams = {start: (*gram, tokens[start + size - 1]) for start, gram in grams.items() if start + 1 in grams}
        counts = Counter(grams.values())
        grams = {start: gram for start, gram in grams.items() if counts[gram] > 1}
        if size in _DUPLICATE_NGRAMS:
            yield _repeated_characters(grams)
        elif grams:
            [(commonest, count)] = counts.most_common(1)
            yield len(" ".join(commonest)) * count
        else:
            yield len(" ".join(tokens[:size])) if len(tokens) >= size else 0


def _repeated_characters(grams: dict[int, tuple[str, ...]]) -> int:
    """The characters of the n-grams that have come before. No token counts twice."""
    seen, characters, counted_to = set(), 0, 0
    for start, gram in grams.items():
        if start < counted_to:
            continue
        if gram in seen:
            characters += sum(map(len, gram))
            counted_to = start + len(gram)
        seen.add(gram)
    return characters


def _of_prose(lines: list[str]) -> tuple[bool, bool, bool, float, float, float, float]:
    worded = [_without_citations("", line.strip()) for line in lines if _has_enough_words(line)]
    lowered = [(line, line.lower()) for line in worded]
    unscripted = [(line, lower) for line, lower in lowered if "javascript" not in lower]
    kept = [line for line, lower in unscripted if not any(notice in lower for notice in _NOTICES)]
    text = "\n".join(kept).strip()
    prose = [line for line in text.split("\n") if line.strip()]
    return (
        any("lorem ipsum" in lower for _, lower in lowered),
        any("{" in line for line, _ in unscripted),
        len(kept) < ENOUGH_SENTENCES and sum(map(sentence_count, kept)) < ENOUGH_SENTENCES,
        _share(sum(map(ends_sentence, prose)), len(prose)),
        _share(sum(len(line) <= _SHORT_LINE for line in prose), len(prose)),
        _duplicates(prose, len(text) - text.count("\n"))[1],
        _share(text.count("\n"), len(tokens_of(text))),
    )


def _has_enough_words(line: str) -> bool:
    words = line.split()
    return len(words) >= _FEWEST_WORDS and (len(line) <= _LONGEST_WORD or max(map(len, words)) <= _LONGEST_WORD)
