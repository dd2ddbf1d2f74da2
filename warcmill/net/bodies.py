"""Holds the bodies that are being downloaded: in memory up to a shared budget, and past it in a temporary file.

Pausing transfers instead would run them into their deadlines, and keep the servers' connections busy.
"""

import os
import tempfile
from typing import IO

from warcmill.errors import StorageError

_BLOCK = 16 << 10


class BodyStore:
    """The memory budget and the temporary file that all bodies of one client share."""

    def __init__(self, budget: int) -> None:
        self.budget = budget
        self.in_memory = 0
        self._file: IO[bytes] | None = None
        self._blocks = 0
        self._free: list[int] = []

    def put(self, block: bytes | bytearray) -> int:
        """Writes one block, and returns its offset."""
        if not self._free:
            self._free.append(self._blocks * _BLOCK)
            self._blocks += 1
        try:
            self._file = self._file or tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
            written = 0
            while written < _BLOCK:
                written += os.pwrite(self._file.fileno(), block[written:], self._free[-1] + written)
        except OSError as error:
            raise StorageError(
                f"A fetch task cannot keep large downloads in the temporary folder: {error.strerror or error}. "
                "Make room there or point TMPDIR elsewhere, and run the command again to resume."
            ) from None
        return self._free.pop()

    def get(self, offset: int) -> bytes:
        assert self._file
        return os.pread(self._file.fileno(), _BLOCK, offset)

    def free(self, offsets: list[int]) -> None:
        self._free += offsets

    def close(self) -> None:
        if self._file:
            self._file.close()


class Body:
    """The bytes of one download so far. Its start may be in the file, and its end is in memory."""

    def __init__(self, store: BodyStore) -> None:
        self.size = 0
        self._store = store
        self._offsets: list[int] = []
        self._tail = bytearray()

    def append(self, piece: bytes) -> None:
        store = self._store
        self._tail += piece
        self.size += len(piece)
        store.in_memory += len(piece)
        if store.in_memory > store.budget:
            while len(self._tail) >= _BLOCK:
                self._offsets.append(store.put(self._tail[:_BLOCK]))
                del self._tail[:_BLOCK]
                store.in_memory -= _BLOCK

    def read(self) -> bytes:
        return b"".join([*map(self._store.get, self._offsets), self._tail])

    def start(self) -> bytes:
        """Enough of its first bytes to tell what it is."""
        return self._store.get(self._offsets[0]) if self._offsets else bytes(self._tail[:_BLOCK])

    def clear(self) -> None:
        self._store.in_memory -= len(self._tail)
        self._store.free(self._offsets)
        self.size, self._offsets, self._tail = 0, [], bytearray()
