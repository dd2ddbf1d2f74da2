"""Binary search in a cluster.idx, which reads only the few pages that it lands on."""

import io
from bisect import bisect_left
from collections.abc import Callable, Iterator
from itertools import count, islice
from typing import BinaryIO, cast

from warcmill.archive.index.zipnum import Block, parse_cluster_line

_PAGE_BYTES = 64 << 10


class Cluster:
    """Over one open file, so that it sees one version however often the index is replaced."""

    def __init__(self, stream: BinaryIO) -> None:
        self._stream = cast(io.BufferedIOBase, stream)
        self._size = stream.seek(0, io.SEEK_END)
        self._pages: dict[int, bytes] = {}

    def numbers(self, first: bytes, end: bytes) -> range:
        """The running numbers of the blocks that may hold lines from `first` to before `end`."""
        return range(max(1, self._count_before(first)), self._count_before(end) + 1)

    def blocks(self, numbers: range) -> list[Block]:
        offset = self._search(lambda _, number: number >= numbers.start)
        return [block for block, _ in islice(self._entries_from(offset), len(numbers))]

    def _count_before(self, key: bytes) -> int:
        offset = self._search(lambda block, _: block.first >= key)
        return next(self._entries_from(offset - 1))[1] if offset else 0

    def _search(self, is_reached: Callable[[Block, int], bool]) -> int:
        """The least offset whose next line, if there is one, passes the test."""

        def passes(offset: int) -> bool:
            entry = next(self._entries_from(offset), None)
            return entry is None or is_reached(*entry)

        return bisect_left(range(self._size), True, key=passes)

    def _entries_from(self, offset: int) -> Iterator[tuple[Block, int]]:
        """From the first line that starts at or after `offset`."""
        if offset:
            offset += len(self._rest_of_line(offset - 1))
        while offset < self._size:
            line = self._rest_of_line(offset)
            yield parse_cluster_line(line)
            offset += len(line) + 1

    def _rest_of_line(self, offset: int) -> bytes:
        first_page, start = divmod(offset, _PAGE_BYTES)
        pages, line = map(self._page, count(first_page)), b""
        while (page := next(pages)) and (end := page.find(b"\n", start)) < 0:
            line, start = line + page[start:], 0
        return line + page[start:end] if page else line

    def _page(self, number: int) -> bytes:
        if number not in self._pages:
            self._stream.seek(number * _PAGE_BYTES)
            page = self._stream.read1(_PAGE_BYTES)  # `read` would fill a far larger buffer
            self._pages[number] = page + self._stream.read(_PAGE_BYTES - len(page))
        return self._pages[number]
