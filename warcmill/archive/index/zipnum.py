"""ZipNum: sorted lines in gzip members, and cluster.idx, which has a line for each member.

A block never ends between lines of one key and time, so a line's place follows from cluster.idx alone.
"""

import io
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import count, islice
from typing import BinaryIO, NamedTuple, cast

from isal import igzip

from warcmill.archive.index.cdxj import position_of

BLOCK_LINES = 3000


class Block(NamedTuple):
    """Where one gzip member of lines lies in a shard."""

    first: bytes  # the key and time of its first line
    shard: str
    offset: int
    length: int


class Member(NamedTuple):
    """A block's first key and time, with its compressed lines."""

    first: bytes
    data: bytes


def format_cluster(blocks: Iterable[Block]) -> bytes:
    """The text of a cluster.idx."""
    return b"".join(
        b"%b\t%b\t%d\t%d\t%d\n" % (block.first, block.shard.encode(), block.offset, block.length, number)
        for number, block in enumerate(blocks, 1)
    )


def parse_cluster_line(line: bytes) -> tuple[Block, int]:
    """The block, and its running number from 1."""
    first, shard, offset, length, number = line.split(b"\t")
    return Block(first, shard.decode(), int(offset), int(length)), int(number)


def lines_of(member: bytes) -> list[bytes]:
    """The lines in a gzip member."""
    return igzip.decompress(member).split(b"\n")[:-1]


def compress(lines: Sequence[bytes]) -> bytes:
    """Lines as one gzip member."""
    return igzip.compress(b"\n".join([*lines, b""]), compresslevel=2, mtime=0)


def between(lines: list[bytes], first: bytes, end: bytes | None) -> list[bytes]:
    """The sorted lines from `first` to before `end`."""
    return lines[bisect_left(lines, first) : None if end is None else bisect_left(lines, end)]


def members_of(lines: list[bytes], block_lines: int) -> Iterator[Member]:
    """Blocks of about equal size, so that adding a line to a full one leaves no block of one line."""
    start = 0
    while left := len(lines) - start:
        blocks_left = -(-left // block_lines)
        last = lines[start + -(-left // blocks_left) - 1]
        end = bisect_left(lines, position_of(last) + b"!", start)
        yield Member(position_of(lines[start]), compress(lines[start:end]))
        start = end


def merge(
    old: Sequence[Member], new: list[bytes], first: bytes, end: bytes | None, block_lines: int
) -> Iterator[Member]:
    """The lines of `old` from `first` to before `end`, with the sorted `new` ones among them, each line once.

    A block that gains nothing is passed on without being inflated, unless it is at an edge and may reach beyond it.
    """
    open_lines = [] if old else list(new)
    for index, member in enumerate(old):
        is_last = index == len(old) - 1
        gained = between(new, member.first if index else first, end if is_last else old[index + 1].first)
        if gained or is_last or not index:
            open_lines += between(lines_of(member.data), first, end) + gained
        else:
            yield from members_of(_sorted_once(open_lines), block_lines)
            open_lines = []
            yield member
    yield from members_of(_sorted_once(open_lines), block_lines)


def _sorted_once(lines: list[bytes]) -> list[bytes]:
    return list(dict.fromkeys(sorted(lines)))


_PAGE_BYTES = 64 << 10


class Cluster:
    """Binary search in an open cluster.idx. It reads few pages, and sees one version even if that is replaced."""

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
