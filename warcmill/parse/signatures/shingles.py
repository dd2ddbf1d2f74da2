"""A text as a set of hashed shingles, with no Python run for each word.

A word is a run of ASCII letters, digits and anything beyond ASCII. In scripts that are written without spaces each
character is a word. A shingle is five words in a row.
"""

import numpy as np
from numpy.typing import NDArray

Hashes = NDArray[np.uint64]

SHINGLE_WORDS = 5

_FOLDED = bytes(byte if byte > 0x7F or chr(byte).isalnum() else 0 for byte in bytes(range(256)).lower())
_UNSPACED_BLOCKS = (
    (0x0E00, 0x109F),  # Thai, Lao, Tibetan, Myanmar
    (0x1780, 0x17FF),  # Khmer
    (0x3000, 0x9FFF),  # kana and Han
    (0xFF00, 0xFFEF),  # full-width forms
)
_LOW_BYTES = np.array([(1 << 8 * count) - 1 for count in range(9)], np.uint64)
_ODD, _OTHER_ODD = np.uint64(0x9E3779B97F4A7C15), np.uint64(0xBF58476D1CE4E5B9)
_HALF = np.uint64(32)


def _unspaced_prefixes() -> NDArray[np.bool_]:
    """By the first two of a character's three bytes in UTF-8."""
    table = np.zeros((256, 256), np.bool_)
    for first, last in _UNSPACED_BLOCKS:
        for code in range(first, last + 1, 64):
            table[tuple(chr(code).encode()[:2])] = True
    return table


_UNSPACED = _unspaced_prefixes()


def shingle_hashes(text: str | bytes) -> Hashes:
    """The hashes of a text's shingles, sorted and distinct. A text of under five words is one shingle."""
    words = _word_hashes(utf8_of(text))
    if not len(words):
        return words
    count = max(1, len(words) - SHINGLE_WORDS + 1)
    hashes = words[:count].copy()
    for offset in range(1, min(SHINGLE_WORDS, len(words))):
        hashes *= _ODD
        hashes += words[offset : offset + count]
    hashes = scramble(hashes)
    hashes.sort()
    return hashes[np.concatenate(([True], hashes[1:] != hashes[:-1]))]


def utf8_of(text: str | bytes) -> bytes:
    """A text in UTF-8, whether or not it is already."""
    return text.encode(errors="replace") if isinstance(text, str) else text


def scramble(values: Hashes) -> Hashes:
    """Mixes 64-bit values one to one, so that every bit of the result depends on all bits of the value."""
    values = (values ^ (values >> _HALF)) * _OTHER_ODD
    values = (values ^ (values >> _HALF)) * _ODD
    return values ^ (values >> _HALF)


def _word_hashes(text: bytes) -> Hashes:
    """Of each word's length and its first and last eight bytes, which is all of nearly every word."""
    data = b"\0" + text.translate(_FOLDED) + bytes(8)
    starts, ends = _word_edges(np.frombuffer(data, np.uint8))
    eights = np.ndarray(len(data) - 7, "<u8", data, strides=(1,)).copy()  # aligned, which is quicker to pick from
    lengths = ends - starts
    mask = _LOW_BYTES.take(lengths, mode="clip")
    heads, tails = eights[starts] & mask, eights[np.maximum(starts, ends - 8)] & mask
    return scramble((heads ^ (heads >> _HALF)) * _ODD + tails + lengths.astype(np.uint64))


def _word_edges(data: NDArray[np.uint8]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    in_word = data != 0
    cut = in_word[1:] != in_word[:-1]
    leads = (data >= 0xE0).nonzero()[0]
    unspaced = leads[_UNSPACED[data[leads], data[leads + 1]]]
    if not len(unspaced):
        edges = cut.nonzero()[0] + 1
        return edges[::2], edges[1::2]
    cut[unspaced - 1] = cut[unspaced + 2] = True
    edges = cut.nonzero()[0] + 1
    is_start = in_word[edges[:-1]]
    return edges[:-1][is_start], edges[1:][is_start]
