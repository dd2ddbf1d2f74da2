"""A graph in blocks of edges, and passes over it that no process needs a whole vector for.

A vector has a value for each vertex, and is cut into slices. A block holds edges that start in one slice. In a pass,
each block reads that slice, reduces its values by the edges' other ends, and sends the results to those ends' slices.
So a vertex with a million in-links gets one message from each block, and not one from each link.
"""

import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike

from warcmill.spark.datasets import Dataset, Part, in_memory
from warcmill.spark.sql import Keep, Sql

# How many edges take the memory of one row of the CrawlDB.
_EDGES_PER_ROW = 10
_BYTES_GATHERED_AT_ONCE = 16 << 20
_MESSAGE_BYTES = 64 << 10
_MESSAGES = pa.schema({"slice": pa.int64(), "block": pa.int64(), "places": pa.list_(pa.int32()), "data": pa.binary()})

# One slice of some new vectors, and numbers that are added up over all slices.
Step = tuple[Sequence[np.ndarray], ArrayLike]


class _Block(NamedTuple):
    """The columns are `place`, the near end's in its slice, and `vertex`, the far end. They are sorted by vertex."""

    slice: int
    edges: Part
    far_ends: int


@dataclass(frozen=True)
class Vector:
    """A number, or a row of numbers, for each vertex. A slice that is missing is all zeros."""

    slices: dict[int, Part]
    like: np.ndarray  # the values of no vertex, for their type and width


@dataclass(frozen=True)
class Graph:
    """A directed graph without loops or repeated edges, on the vertices 0 to `vertices` - 1."""

    sql: Sql
    vertices: int
    edges: Dataset  # sorted by `source` and `target`
    _forward: list[_Block]
    _backward: list[_Block]
    _unused: list[Part] = field(default_factory=list)  # of vectors that the driver has let go of

    @classmethod
    def build(cls, sql: Sql, vertices: int, pairs: Dataset) -> "Graph":
        """`pairs` has a `source` and a `target`, and may hold loops and repeats."""
        text = "SELECT source, target FROM pairs WHERE source <> target ORDER BY source, target"
        edges = sql.select("rank: out-links", text, then=_distinct, pairs=pairs)
        cut = partial(_blocks, sql.keep, sql.task_rows)
        forward = sql.map("rank: out-links", lambda part: list(cut([part.load()])), edges.parts)
        backward = sql.run("rank: in-links", "SELECT target, source FROM edges ORDER BY target", cut, edges=edges)
        return cls(sql, vertices, edges, [block for blocks in forward for block in blocks], backward)

    def compute(self, name: str, scores: "Callable[[Graph], dict[str, Vector]]") -> Dataset:
        """The vectors that `scores` gives, as columns in the order of the vertices."""
        rows = max(self.vertices, self.edges.rows / _EDGES_PER_ROW)
        # An engine cannot be sent to a task, so the graph goes without.
        graph = replace(self, sql=replace(self.sql, engine=None))
        return self.sql.start(name, rows, partial(graph._compute, name, self.sql.keep, scores))

    def each(self, work: Callable[..., Step], *vectors: Vector) -> tuple[list[Vector], Any]:
        """Calls `work` with each slice's ids and its values in `vectors`. Returns the new vectors and the totals."""
        results = self.sql.map("rank: vectors", partial(_on_slice, self.sql.keep, work), self._slices(vectors))
        made = zip(*(outputs for outputs, _ in results), strict=True)
        new = [self._vector({n: part for n, (part, _) in enumerate(own)}, own[0][1]) for own in made]
        return new, np.array([sums for _, sums in results]).sum(axis=0)

    def over_inlinks(self, values: Vector, reduce: np.ufunc) -> Vector:
        """For each vertex, the `values` of those that link to it, reduced; zero if there are none."""
        return self._pass(self._forward, values, reduce)

    def over_outlinks(self, values: Vector, reduce: np.ufunc) -> Vector:
        """The same over the vertices that it links to."""
        return self._pass(self._backward, values, reduce)

    def _pass(self, blocks: list[_Block], values: Vector, reduce: np.ufunc) -> Vector:
        self.sql.delete(self._unused.pop() for _ in range(len(self._unused)))
        size, like = self.sql.task_rows, values.like
        parts = [
            Part(partial(_send, size, like, reduce, number, block, own), 0, block.far_ends * (4 + _row_bytes(like)))
            for number, block in enumerate(blocks)
            if (own := values.slices.get(block.slice))
        ]
        messages, receive = (
            Dataset(_MESSAGES, parts),
            partial(_receive, self.sql.keep, self.vertices, size, like, reduce),
        )
        if self.sql.engine is None and self.vertices <= size:
            return self._vector(dict(receive(messages.tables())), like)
        # By block too, so that the rounding is the same for two vertices with the same neighbours.
        text, by = "SELECT slice, block, places, data FROM messages", ["slice", "block"]
        return self._vector(dict(self.sql.run("rank: pass", text, receive, by=by, messages=messages)), like)

    def _vector(self, slices: dict[int, Part], like: np.ndarray) -> Vector:
        """An iteration makes hundreds, so a vector's files go when it does."""
        vector = Vector(slices, like)
        weakref.finalize(vector, self._unused.extend, slices.values())
        return vector

    def _slices(self, vectors: Iterable[Vector]) -> list["_Slice"]:
        size, vectors = self.sql.task_rows, list(vectors)
        return [
            _Slice(range(first, min(first + size, self.vertices)), [(v.slices.get(number), v.like) for v in vectors])
            for number, first in enumerate(range(0, self.vertices, size))
        ]

    def _compute(self, name: str, keep: Keep, scores: "Callable[[Graph], dict[str, Vector]]", sql: Sql) -> Dataset:
        forward, backward = (
            blocks if sql.engine else [block._replace(edges=in_memory(block.edges.load())) for block in blocks]
            for blocks in (self._forward, self._backward)
        )
        vectors = scores(Graph(sql, self.vertices, self.edges, forward, backward))
        names = list(vectors)
        parts = sql.map(name, lambda one: keep(pa.table(one.load(), names)), self._slices(vectors.values()))
        return Dataset(pa.table([vector.like for vector in vectors.values()], names).schema, parts)


class _Slice(NamedTuple):
    ids: range
    values: list[tuple[Part | None, np.ndarray]]

    def load(self) -> list[np.ndarray]:
        return [_load(part, like) if part else _zeros(len(self.ids), like) for part, like in self.values]


def _on_slice(keep: Keep, work: Callable[..., Step], one: _Slice) -> tuple[list[tuple[Part, np.ndarray]], ArrayLike]:
    outputs, sums = work(np.arange(one.ids.start, one.ids.stop), *one.load())
    return [(_store(keep, values), _zeros(0, values)) for values in outputs], sums


def _store(keep: Keep, values: np.ndarray) -> Part:
    return keep(pa.table({"values": values.ravel()}))


def _load(part: Part, like: np.ndarray) -> np.ndarray:
    return part.load()["values"].to_numpy().reshape(-1, *like.shape[1:])


def _zeros(count: int, like: np.ndarray) -> np.ndarray:
    return np.zeros((count, *like.shape[1:]), like.dtype)


def _row_bytes(like: np.ndarray) -> int:
    return _zeros(1, like).nbytes


def _starts(values: np.ndarray) -> np.ndarray:
    """Where each run of equal values starts."""
    return np.concatenate(([True], values[1:] != values[:-1]))[: len(values)].nonzero()[0]


def _distinct(tables: Iterable[pa.Table]) -> Iterator[pa.Table]:
    """Drops the repeats among sorted edges, which spares the shuffle that DISTINCT would take."""
    last = [-1], [-1]
    for table in tables:
        sources, targets = (np.append(end, column.to_numpy()) for end, column in zip(last, table.columns, strict=True))
        yield table.filter((np.diff(sources) != 0) | (np.diff(targets) != 0))
        last = [sources[-1]], [targets[-1]]


def _blocks(keep: Keep, size: int, tables: Iterable[pa.Table]) -> Iterator[_Block]:
    """The tables hold the edges' near ends, in order, and their far ends."""
    for table in tables:
        (slices, places), far = np.divmod(table[0].to_numpy(), size), table[1].to_numpy()
        for rows in np.split(np.arange(len(table)), _starts(slices)[1:]):
            rows = rows[far[rows].argsort(kind="stable")]
            edges = pa.table({"place": places[rows].astype(np.int32), "vertex": far[rows]})
            yield _Block(int(slices[rows[0]]), keep(edges), len(_starts(far[rows])))


def _send(size: int, like: np.ndarray, reduce: np.ufunc, number: int, block: _Block, part: Part) -> pa.Table:
    values, edges, width = _load(part, like), block.edges.load(), _row_bytes(like)
    messages = []
    for batch in edges.to_batches(max(1, _BYTES_GATHERED_AT_ONCE // width)):
        places, vertices = (column.to_numpy() for column in batch.columns)
        starts = _starts(vertices)
        reduced = reduce.reduceat(values[places], starts, dtype=like.dtype)
        slices, far_places = np.divmod(vertices[starts], size)
        cuts = np.union1d(_starts(slices), np.arange(0, len(starts), max(1, _MESSAGE_BYTES // width)))
        offsets = np.append(cuts, len(starts)).astype(np.int32)
        data = pa.Array.from_buffers(
            pa.binary(), len(cuts), [None, pa.py_buffer(offsets * width), pa.py_buffer(reduced)]
        )
        lists = pa.ListArray.from_arrays(offsets, far_places.astype(np.int32))
        messages.append(pa.record_batch([slices[cuts], np.full(len(cuts), number), lists, data], _MESSAGES))
    return pa.Table.from_batches(messages, _MESSAGES)


def _receive(
    keep: Keep, vertices: int, size: int, like: np.ndarray, reduce: np.ufunc, tables: Iterable[pa.Table]
) -> Iterator[tuple[int, Part]]:
    """Each slice's messages are consecutive."""
    columns = np.arange(_zeros(1, like).size)
    for number, runs in groupby(_runs(tables), lambda run: run[0]):
        result = _zeros(min(size, vertices - number * size), like)
        for _, messages in runs:
            places = messages["places"].flatten().to_numpy().astype(np.intp)
            values = np.frombuffer(b"".join(messages["data"].to_pylist()), like.dtype)
            # numpy's `at` is quick only in one dimension.
            reduce.at(result.reshape(-1), (places[:, None] * len(columns) + columns).ravel(), values)
        yield number, _store(keep, result)


def _runs(tables: Iterable[pa.Table]) -> Iterator[tuple[int, pa.RecordBatch]]:
    """A few megabytes of messages at a time, with the slice that they are all for."""
    for batch in (batch for table in tables for batch in table.to_batches(64)):
        slices = batch["slice"].to_numpy()
        starts = _starts(slices).tolist()
        for start, end in zip(starts, [*starts[1:], len(batch)], strict=False):
            yield int(slices[start]), batch[start:end]
