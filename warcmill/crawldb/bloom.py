"""A Bloom filter over 64-bit hashes, filled in bulk from the CrawlDB and then one link at a time."""

import hashlib
import math
import struct
from typing import Self

import numpy as np
from numpy.typing import NDArray

_HEADER = struct.Struct("<4sIQ")  # Mark, probes, bits.
_MARK = b"BLM1"
_MIN_BITS = 1024  # Below this, two hashes too often probe the very same bits.
_BATCH = 1 << 16
_MASKS = tuple(1 << bit for bit in range(8))


def url_hash(url: str) -> int:
    """Equal to DuckDB's `md5_number_lower(url)`, so that stored URLs are hashed without passing through Python."""
    return int.from_bytes(hashlib.md5(url.encode(), usedforsecurity=False).digest()[8:], "little")


class BloomFilter:
    """Never forgets a hash. Up to `capacity`, it takes a new one for known about `error_rate` of the time.

    The hashes must be well mixed: each is split into a first bit and a step to the further ones.
    """

    def __init__(self, capacity: int, error_rate: float) -> None:
        if capacity < 0 or not 0 < error_rate < 1:
            raise ValueError("the capacity must not be negative, and the error rate must lie between 0 and 1")
        self._probes = max(1, round(-math.log2(error_rate)))
        bits = -self._probes * capacity / math.log1p(-(error_rate ** (1 / self._probes)))
        self._size = max(_MIN_BITS, math.ceil(bits)) | 1  # Odd, so that fewer steps go round in a short circle.
        self._bits = bytearray(self._size // 8 + 1)

    def add(self, hashed: int) -> bool:
        """True if it was new."""
        bits, size = self._bits, self._size
        new = False
        for position in self._positions(hashed):
            position %= size
            byte, mask = position >> 3, _MASKS[position & 7]
            if not bits[byte] & mask:
                bits[byte] |= mask
                new = True
        return new

    def __contains__(self, hashed: int) -> bool:
        bits, size = self._bits, self._size
        for position in self._positions(hashed):
            position %= size
            if not bits[position >> 3] & _MASKS[position & 7]:
                return False
        return True

    def add_many(self, hashes: NDArray[np.uint64]) -> None:
        bits = np.frombuffer(self._bits, np.uint8)
        for start in range(0, len(hashes), _BATCH):
            rest, first = np.divmod(np.asarray(hashes[start : start + _BATCH], np.uint64), self._size)
            positions = first.astype(np.int64)
            steps = (rest % (self._size - 1) + 1).astype(np.int64)
            for _ in range(self._probes):
                np.bitwise_or.at(bits, positions >> 3, np.uint8(1) << (positions & 7).astype(np.uint8))
                positions = (positions + steps) % self._size

    def to_bytes(self) -> bytes:
        return _HEADER.pack(_MARK, self._probes, self._size) + self._bits

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        mark, probes, size = _HEADER.unpack(data[: _HEADER.size].ljust(_HEADER.size, b"\0"))
        if mark != _MARK or not probes or size < _MIN_BITS or len(data) != _HEADER.size + size // 8 + 1:
            raise ValueError("this is not a whole Bloom filter")
        bloom = cls.__new__(cls)
        bloom._probes, bloom._size, bloom._bits = probes, size, bytearray(memoryview(data)[_HEADER.size :])
        return bloom

    def _positions(self, hashed: int) -> range:
        """The bits to probe, before they wrap round. `add_many` must agree."""
        rest, first = divmod(hashed, self._size)
        step = rest % (self._size - 1) + 1
        return range(first, first + step * self._probes, step)
