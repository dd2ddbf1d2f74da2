"""A remote object as a seekable file, read through byte ranges."""

import io
from collections.abc import Callable
from typing import Any

_FIRST_WINDOW = 64 << 10

# Takes an offset and a length. Returns some bytes that cover the offset, where they start, and the object's size.
ReadRange = Callable[[int, int], tuple[bytes, int, int]]


class RangeReader(io.RawIOBase):
    """Reads ahead by a window that grows while reading is sequential: a footer costs little, a stream few requests."""

    def __init__(self, read_range: ReadRange, max_window: int, size: int | None = None) -> None:
        self._read_range = read_range
        self._max_window = max_window
        self._size = size
        self._position = self._window_start = 0
        self._window = memoryview(b"")

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        if whence == io.SEEK_END and self._size is None:
            self._move_window(1)
        position = offset + {io.SEEK_SET: 0, io.SEEK_CUR: self._position, io.SEEK_END: self._size or 0}[whence]
        if position < 0:
            raise ValueError(f"negative seek position {position}")
        self._position = position
        return position

    def readinto(self, buffer: Any) -> int:
        if self._size is not None and self._position >= self._size:
            return 0
        if not 0 <= self._position - self._window_start < len(self._window):
            self._move_window(len(buffer))
        start = self._position - self._window_start
        data = self._window[start : start + len(buffer)]
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)

    def close(self) -> None:
        self._window = memoryview(b"")
        super().close()

    def _move_window(self, wanted: int) -> None:
        sequential = self._position == self._window_start + len(self._window)
        length = min(max(wanted, _FIRST_WINDOW, 4 * len(self._window) if sequential else 0), self._max_window)
        data, self._window_start, self._size = self._read_range(self._position, length)
        self._window = memoryview(data)
