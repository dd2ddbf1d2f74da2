"""Finds similar MinHash sketches with a bounded number of comparisons for each, however large its cluster."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from warcmill.parse.signatures.shingles import Hashes, scramble
from warcmill.parse.signatures.text import BINS, CODES

Sketches = NDArray[np.uint8]  # a row for each page, holding its `Signature.minhash`
Rows = NDArray[np.intp]

THRESHOLD = 0.8
BANDS = 16
LEADERS_PER_BUCKET = 3
_BAND_BINS = 8
# Two texts of a few words can be equal while their pages, a gallery's say, are not.
_MIN_FILLED_BINS = 10
_CHUNK = 4096
_EMPTY = np.uint16(0xFFFF)
_LOWEST_BIT_OF_BINS = np.uint64(0x1111111111111111)


def similarity(sketches: Sketches, others: Sketches) -> NDArray[np.float64]:
    """Row by row, an estimate of the Jaccard similarity of the two sets of shingles."""
    words, other_words = sketches.view(np.uint64), others.view(np.uint64)
    filled, other_filled = _nonzero_bins(words), _nonzero_bins(other_words)
    in_both = filled & other_filled
    equal = _count(in_both & ~_nonzero_bins(words ^ other_words))
    # Different shingles get the same code once in CODES times.
    shared = (equal * CODES - _count(in_both)) / (CODES - 1)
    return shared / _count(filled | other_filled)


def is_comparable(sketches: Sketches) -> NDArray[np.bool_]:
    """For each row, whether its text was long enough to be compared."""
    return _count(_nonzero_bins(sketches.view(np.uint64))) >= _MIN_FILLED_BINS


def band_keys(sketches: Sketches) -> Hashes:
    """BANDS keys for each row. Rows of similarity 0.85 share one or more 99.7 times in 100."""
    keys = (_band_keys(sketches[rows]) for rows in _chunks(sketches))
    # Two bands of a short text can hold the same bins, and must still be two buckets.
    return np.concatenate([np.empty((0, BANDS), np.uint64), *keys]) + np.arange(BANDS, dtype=np.uint64)


def bucket_matches(sketches: Sketches, buckets: NDArray[np.int64]) -> tuple[Rows, Rows]:
    """Pairs of a row and an earlier row of its bucket that is similar to it. The rows are sorted by bucket.

    A bucket's rows are compared with its first row only. Those that differ from it get another leader, twice.
    """
    rows, matched, their_leaders = np.arange(len(buckets)), [], []
    for _ in range(LEADERS_PER_BUCKET):
        leaders = rows[buckets[rows].searchsorted(buckets[rows])]
        rows, leaders = rows[rows != leaders], leaders[rows != leaders]
        similar = np.zeros(len(rows), np.bool_)
        for part in _chunks(rows):
            similar[part] = similarity(sketches[rows[part]], sketches[leaders[part]]) >= THRESHOLD
        matched.append(rows[similar])
        their_leaders.append(leaders[similar])
        rows = rows[~similar]
    return np.concatenate(matched), np.concatenate(their_leaders)


def _band_keys(sketches: Sketches) -> Hashes:
    """An empty bin stands for the next filled one, so a band takes bins that lie far apart."""
    high, low = sketches.T >> 4, sketches.T & 15
    place = np.arange(0, BINS << 4, 2 << 4, dtype=np.uint16)[:, None]
    pairs = np.where(high, place + high, np.where(low, place + 16 + low, _EMPTY))
    filled = np.minimum.accumulate(pairs[::-1])[::-1]
    filled = np.where(filled == _EMPTY, filled[0], filled)
    halves = np.ascontiguousarray(filled.reshape(_BAND_BINS, BANDS, -1).T).view(np.uint64)
    return scramble(scramble(halves[..., 0]) + halves[..., 1])


def _nonzero_bins(words: Hashes) -> Hashes:
    words = words | words >> np.uint64(2)
    return (words | words >> np.uint64(1)) & _LOWEST_BIT_OF_BINS


def _count(bits: Hashes) -> NDArray[np.int64]:
    return np.bitwise_count(bits).sum(axis=1, dtype=np.int64)


def _chunks(array: Sketches | Rows) -> Iterator[slice]:
    return (slice(start, start + _CHUNK) for start in range(0, len(array), _CHUNK))
