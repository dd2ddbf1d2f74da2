"""A graph whose edges lie in blocks in a job's scratch folder. A pass over them is one task for each block.

An edge is one number, with a vertex in its upper half and that vertex's neighbour in its lower half.
"""

import io
import math
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from warcmill.spark.dataflow import By, Dataflow, Part, rows_in
from warcmill.spark.engine import Result
from warcmill.storage import Store

Edges = NDArray[np.int64]

_HALF = 32
_BYTES_GATHERED_AT_ONCE = 16 << 20


def join_ends(vertices: np.ndarray, neighbours: np.ndarray) -> Edges:
    """Edges from the ids of their two ends."""
    return vertices.astype(np.int64) << _HALF | neighbours


def split_ends(edges: Edges) -> tuple[Edges, Edges]:
    """The ids of the edges' two ends."""
    return edges >> _HALF, edges & ((1 << _HALF) - 1)


def _distinct(edges: Edges) -> Edges:
    """Sorted. Many times quicker than numpy's `unique`, which hashes."""
    edges = np.sort(edges)
    return edges[np.diff(edges, prepend=-1) != 0]


@dataclass(frozen=True)
class _Block:
    first: int
    end: int
    edges: Edges  # sorted and distinct

    def gather(self, values: np.ndarray, reduce: np.ufunc) -> np.ndarray:
        """A row for each vertex from `first` up to `end`."""
        result = np.zeros((self.end - self.first, *values.shape[1:]), values.dtype)
        for rows, starts, neighbours in self._runs(_BYTES_GATHERED_AT_ONCE // values[:1].nbytes):
            result[rows] = reduce(result[rows], reduce.reduceat(values[neighbours], starts, dtype=values.dtype))
        return result

    def _runs(self, max_edges: int) -> Iterator[tuple[Edges, Edges, Edges]]:
        rows, neighbours = self._ends
        for start in range(0, len(rows), max_edges):
            own = rows[start : start + max_edges]
            starts = np.concatenate(([True], own[1:] != own[:-1])).nonzero()[0]
            yield own[starts] - self.first, starts, neighbours[start : start + max_edges]

    @cached_property
    def _ends(self) -> tuple[Edges, Edges]:
        return split_ends(self.edges)


EdgeSource = Callable[[], Edges]


@dataclass(frozen=True)
class StoredGraph:
    """A graph whose edges are stored twice, in blocks by source and in blocks by target."""

    flow: Dataflow  # a partition for each block
    vertices: int
    by_source: list[Part]
    by_target: list[Part]

    @classmethod
    def build(
        cls, flow: Dataflow, vertices: int, sources: Sequence[EdgeSource], max_edges: int, task_edges: int
    ) -> "StoredGraph":
        """Loops and repeated edges are dropped. `max_edges` is at least the number that `sources` give."""
        flow = flow.with_partitions(math.ceil(max_edges / task_edges))
        route = partial(_route, vertices)
        forward = By(route, [partial(_without_loops, source) for source in sources])
        by_source = flow.step("rank: out-links", _sort, edges=forward)["edges"]
        # Merging pages into hosts can leave far fewer edges than there were.
        narrow = flow.with_partitions(math.ceil(rows_in(by_source) / task_edges))
        if narrow.partitions < flow.partitions:
            by_source = narrow.step("rank: out-links", _sort, edges=By(route, by_source))["edges"]
        backward = By(route, [partial(_reversed, part) for part in by_source])
        return cls(narrow, vertices, by_source, narrow.step("rank: in-links", _sort, edges=backward)["edges"])

    @property
    def edges(self) -> int:
        return rows_in(self.by_source)

    def compute(self, name: str, scores: "Callable[[Graph], Result]") -> Result:
        """A graph of one block is scored inside one task, which spares a Spark job for every pass."""
        if self.flow.partitions > 1:
            return scores(self)
        vertices, parts = self.vertices, (self.by_source[0], self.by_target[0])

        def work(_: None) -> Result:
            return scores(_LoadedGraph(vertices, *(_Block(0, vertices, edges_of(part)) for part in parts)))

        return self.flow.map(name, work, [None])[0]

    def over_inlinks(self, values: np.ndarray, reduce: np.ufunc) -> np.ndarray:
        """For each vertex, the `values` of those that link to it, reduced; zero if there are none."""
        return self._gather(self.by_target, values, reduce)

    def over_outlinks(self, values: np.ndarray, reduce: np.ufunc) -> np.ndarray:
        """The same over the vertices that it links to."""
        return self._gather(self.by_source, values, reduce)

    def _gather(self, blocks: list[Part], values: np.ndarray, reduce: np.ufunc) -> np.ndarray:
        with shared(self.flow, values) as load:
            return np.concatenate(self.flow.map("rank: pass", partial(_gather, len(blocks), load, reduce), blocks))


@dataclass(frozen=True)
class _LoadedGraph:
    vertices: int
    by_source: _Block
    by_target: _Block

    def over_inlinks(self, values: np.ndarray, reduce: np.ufunc) -> np.ndarray:
        return self.by_target.gather(values, reduce)

    def over_outlinks(self, values: np.ndarray, reduce: np.ufunc) -> np.ndarray:
        return self.by_source.gather(values, reduce)


Graph = StoredGraph | _LoadedGraph


@contextmanager
def shared(flow: Dataflow, values: np.ndarray) -> Iterator[Callable[[], np.ndarray]]:
    """Gives a function with which tasks load `values`."""
    key, data = f"{flow.folder}/{uuid.uuid4().hex}.npy", io.BytesIO()
    np.save(data, values)
    flow.store.write(key, data.getbuffer(), durable=False)
    yield partial(_load, flow.store, key)
    flow.store.delete([key])


def edges_of(part: Part) -> Edges:
    """Loads the edges of one block."""
    return part()["edge"].to_numpy()


def _load(store: Store, key: str) -> np.ndarray:
    return np.load(io.BytesIO(store.read(key)))


def _firsts(vertices: int, blocks: int) -> np.ndarray:
    return np.arange(blocks + 1) * vertices // blocks


def _route(vertices: int, table: pa.Table, blocks: int) -> tuple[np.ndarray, np.ndarray]:
    own, _ = split_ends(table["edge"].to_numpy())
    return np.arange(len(own)), _firsts(vertices, blocks).searchsorted(own, "right") - 1


def _without_loops(source: EdgeSource) -> pa.Table:
    edges = _distinct(source())
    return pa.table({"edge": edges[np.not_equal(*split_ends(edges))]})


def _reversed(part: Part) -> pa.Table:
    sources, targets = split_ends(edges_of(part))
    return pa.table({"edge": join_ends(targets, sources)})


def _sort(_: int, edges: pa.Table) -> dict[str, pa.Table]:
    return {"edges": pa.table({"edge": _distinct(edges["edge"].to_numpy())})}


def _gather(blocks: int, load: Callable[[], np.ndarray], reduce: np.ufunc, part: Part) -> np.ndarray:
    values = load()
    first, end = _firsts(len(values), blocks)[part.partition : part.partition + 2]
    return _Block(first, end, edges_of(part)).gather(values, reduce)
