"""The two signatures of a page's text. Both are stored, so the same text must give the same ones in every release."""

from typing import NamedTuple

import numpy as np

from warcmill.parse.signatures.shingles import Hashes, shingle_hashes

BINS = 256
# A bin takes four bits: one of these many codes, or zero if no shingle fell into it.
CODES = 15
MINHASH_BYTES = BINS // 2

_BIN_STARTS = np.arange(BINS, dtype=np.uint64) << np.uint64(56)
_MAX_IN_A_BYTE = 255


class Signature(NamedTuple):
    """The SimHash and MinHash of a text."""

    simhash: int  # signed, 64 bits
    minhash: bytes


def sign(text: str | bytes) -> Signature | None:
    """The signatures of a text, or None if it has no words."""
    hashes = shingle_hashes(text)
    return Signature(_simhash(hashes), _minhash(hashes)) if len(hashes) else None


def _simhash(hashes: Hashes) -> int:
    """Each bit is what most shingles have there. Bits are spread to bytes, so that one addition counts eight."""
    spread = np.unpackbits(hashes.view(np.uint8)).view(np.uint64).reshape(-1, 8)
    counts = np.add.reduceat(spread, np.arange(0, len(spread), _MAX_IN_A_BYTE)).view(np.uint8).sum(axis=0)
    return int.from_bytes(np.packbits(counts > len(hashes) // 2).tobytes(), "little", signed=True)


def _minhash(hashes: Hashes) -> bytes:
    """One-permutation MinHash: the hashes' range is cut into bins, and each bin keeps a code of its least hash."""
    positions = hashes.searchsorted(_BIN_STARTS)
    least = hashes.take(positions, mode="clip")
    codes = (least.astype(np.uint32) % CODES + 1).astype(np.uint8)
    codes[(least ^ _BIN_STARTS) >= _BIN_STARTS[1]] = 0
    return (codes[::2] << 4 | codes[1::2]).tobytes()
