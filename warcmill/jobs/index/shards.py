"""The second pass: runs of new lines are merged into the shards that they fall in, and the shards are committed.

Shards never change. One that gains lines is replaced by others with higher numbers, and writing cluster.idx commits.
"""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import groupby

from warcmill.archive.index import zipnum
from warcmill.archive.index.zipnum import Block, Member, format_cluster
from warcmill.archive.layout import collection_key, format_paths, shard_name, table_folder, zipnum_key
from warcmill.jobs.index.captures import Run
from warcmill.jobs.paths_files import read_paths
from warcmill.storage import NotFound, Store
from warcmill.storage.damage import DamagedFile, reading

# Bounds a task's memory, and what one new line has copied.
SHARD_BLOCKS = 100

_Lines = tuple[bytes, bytes | None]


@dataclass(frozen=True)
class ShardPlan:
    """What one task needs to write a new shard."""

    position: int  # among the plans
    name: str
    first: bytes  # it holds the lines from here to before `end`
    end: bytes | None
    old: list[Block]  # those that may hold lines of that range. They lie end to end in one shard.


def load_shards(store: Store, collection: str) -> list[list[Block]]:
    """The blocks of each shard, in key order. An index that is not there yet has one shard of none."""
    blocks = []
    with suppress(NotFound), reading(store, zipnum_key(collection), "a cluster.idx"):
        blocks = [zipnum.parse_cluster_line(line)[0] for line in store.read(zipnum_key(collection)).splitlines()]
    return [list(group) for _, group in groupby(blocks, lambda block: block.shard)] or [[]]


def firsts_of(shards: Sequence[list[Block]]) -> list[bytes]:
    """The key at which each shard begins."""
    return [b"", *(blocks[0].first for blocks in shards[1:])]


def plan_shards(shards: Sequence[list[Block]], runs: Sequence[Run]) -> list[ShardPlan]:
    """Plans the shards that replace those which gain lines."""
    number = max((int(blocks[0].shard[len("cdx-") : -len(".gz")]) + 1 for blocks in shards if blocks), default=0)
    samples = sorted(sample for run in runs for sample in run.samples)
    edges = [*firsts_of(shards), None]
    plans: list[ShardPlan] = []
    for index in sorted({index for run in runs for index in run.shards}):
        blocks, start, stop = shards[index], edges[index] or b"", edges[index + 1]
        marks = sorted({*zipnum.between(samples, start, stop), *(block.first for block in blocks)})
        parts = -(-len(marks) // SHARD_BLOCKS)
        cuts = [marks[len(marks) * part // parts] for part in range(1, parts)]
        for first, end in zip([start, *cuts], [*cuts, stop], strict=True):
            before = [block for block in blocks if block.first <= first]
            old = before[-1:] + [block for block in blocks[len(before) :] if end is None or block.first < end]
            plans.append(ShardPlan(len(plans), shard_name(number + len(plans)), first, end, old))
    return plans


def route(store: Store, ranges: Sequence[_Lines], item: str | ShardPlan) -> Iterator[tuple[int, bytes | ShardPlan]]:
    """A run's lines by new shard. The plans travel the same way, so that each task is sent only its own."""
    if isinstance(item, ShardPlan):
        yield item.position, item
        return
    lines = zipnum.lines_of(store.read(item))
    for position, (first, end) in enumerate(ranges):
        if own := zipnum.between(lines, first, end):
            yield position, zipnum.compress(own)


def write_shard(store: Store, collection: str, _: int, pieces: list[bytes | ShardPlan]) -> list[Block]:
    """Merges a plan's old blocks with its new lines, and stores the shard."""
    plan = next(piece for piece in pieces if isinstance(piece, ShardPlan))
    new = sorted(line for piece in pieces if isinstance(piece, bytes) for line in zipnum.lines_of(piece))
    old = _read_members(store, collection, plan.old)
    blocks, offset = [], 0
    with store.writer(zipnum_key(collection, plan.name)) as sink:
        for member in zipnum.merge(old, new, plan.first, plan.end, zipnum.BLOCK_LINES):
            sink.write(member.data)
            blocks.append(Block(member.first, plan.name, offset, len(member.data)))
            offset += len(member.data)
    return blocks


def _read_members(store: Store, collection: str, blocks: list[Block]) -> list[Member]:
    if not blocks:
        return []
    start = blocks[0].offset
    key, length = zipnum_key(collection, blocks[0].shard), sum(block.length for block in blocks)
    with reading(store, key, "a shard"):
        data = store.read(key, start, length)
    if len(data) < length:
        raise DamagedFile.at(store, key, "is cut")
    return [Member(block.first, data[block.offset - start : block.offset - start + block.length]) for block in blocks]


def publish(store: Store, collection: str, blocks: Sequence[Block], new_tables: list[str]) -> None:
    """Commits the index; twice does no harm. Replaced shards go at once, or `cdx-*.gz` would hold lines twice."""
    shards = list(dict.fromkeys(block.shard for block in blocks))
    stored = [entry.key.rpartition("/")[2] for entry in store.list(collection_key(collection, "indexes"))]
    stored = [name for name in stored if name.startswith("cdx-")]
    # pywb finds shards through this file. It names the old ones too, so it suits the cluster.idx of any moment.
    store.write(zipnum_key(collection, "cluster.loc"), "".join(f"{name}\t{name}\n" for name in stored).encode())
    store.write(zipnum_key(collection), format_cluster(blocks))
    metadata = collection_key(collection, "metadata.yaml")
    store.write(metadata, f"title: {json.dumps(collection)}\n".encode())
    listed = [*(zipnum_key(collection, name) for name in shards), zipnum_key(collection), metadata]
    store.write(f"crawl-data/{collection}/cc-index.paths.gz", format_paths(listed))
    _list_tables(store, collection, new_tables)
    store.delete(zipnum_key(collection, name) for name in set(stored) - set(shards))


def _list_tables(store: Store, collection: str, new: list[str]) -> None:
    key = f"crawl-data/{collection}/cc-index-table.paths.gz"
    try:
        old = read_paths(store, key)
    except DamagedFile:  # or the index is new
        old = [entry.key for entry in store.list(table_folder(collection))]
    store.write(key, format_paths(sorted({*old, *new})))
