"""ZipNum: sorted lines in gzip members, and cluster.idx, which has a line for each member.

A block never ends between lines of one key and time, so a line's place follows from cluster.idx alone.
"""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from isal import igzip

from warcmill.archive.index.cdxj import position_of

BLOCK_LINES = 3000


class Block(NamedTuple):
    first: bytes  # the key and time of its first line
    shard: str
    offset: int
    length: int


class Member(NamedTuple):
    first: bytes
    data: bytes


def format_cluster(blocks: Iterable[Block]) -> bytes:
    return b"".join(
        b"%b\t%b\t%d\t%d\t%d\n" % (block.first, block.shard.encode(), block.offset, block.length, number)
        for number, block in enumerate(blocks, 1)
    )


def parse_cluster_line(line: bytes) -> tuple[Block, int]:
    """The block, and its running number from 1."""
    first, shard, offset, length, number = line.split(b"\t")
    return Block(first, shard.decode(), int(offset), int(length)), int(number)


def lines_of(member: bytes) -> list[bytes]:
    return igzip.decompress(member).split(b"\n")[:-1]


def compress(lines: Sequence[bytes]) -> bytes:
    return igzip.compress(b"\n".join([*lines, b""]), compresslevel=2, mtime=0)


def between(lines: list[bytes], first: bytes, end: bytes | None) -> list[bytes]:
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
