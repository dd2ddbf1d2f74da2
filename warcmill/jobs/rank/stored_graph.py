"""A graph whose edges lie in blocks in a job's scratch folder. A pass over them is one task for each block."""

import io
import math
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa

from warcmill.jobs.rank.blocks import Block, Edges, Graph, distinct, join_ends, split_ends
from warcmill.spark.dataflow import By, Dataflow, Part, rows_in
from warcmill.spark.engine import Result
from warcmill.storage import Store

EdgeSource = Callable[[], Edges]


@dataclass(frozen=True)
class StoredGraph:
    flow: Dataflow  # a partition for each block
    vertices: int
    by_source: list[Part]
    by_target: list[Part]

    @classmethod
    def build(
        cls, flow: Dataflow, vertices: int, sources: Sequence[EdgeSource], most_edges: int, task_edges: int
    ) -> "StoredGraph":
        """Loops and repeated edges are dropped. `most_edges` is at least the number that `sources` give."""
        flow = flow.with_partitions(math.ceil(most_edges / task_edges))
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

    def compute(self, name: str, scores: Callable[[Graph], Result]) -> Result:
        """A graph of one block is scored inside one task, which spares a Spark job for every pass."""
        if self.flow.partitions > 1:
            return scores(self)
        work = partial(_compute_loaded, self.vertices, self.by_source[0], self.by_target[0])
        return self.flow.map(name, work, [scores])[0]

    def over_inlinks(self, values: np.ndarray, reduce: np.ufunc) -> np.ndarray:
        return self._gather(self.by_target, values, reduce)

    def over_outlinks(self, values: np.ndarray, reduce: np.ufunc) -> np.ndarray:
        return self._gather(self.by_source, values, reduce)

    def _gather(self, blocks: list[Part], values: np.ndarray, reduce: np.ufunc) -> np.ndarray:
        with shared(self.flow, values) as load:
            return np.concatenate(self.flow.map("rank: pass", partial(_gather, len(blocks), load, reduce), blocks))


@dataclass(frozen=True)
class _LoadedGraph:
    vertices: int
    by_source: Block
    by_target: Block

    def over_inlinks(self, values: np.ndarray, reduce: np.ufunc) -> np.ndarray:
        return self.by_target.gather(values, reduce)

    def over_outlinks(self, values: np.ndarray, reduce: np.ufunc) -> np.ndarray:
        return self.by_source.gather(values, reduce)


@contextmanager
def shared(flow: Dataflow, values: np.ndarray) -> Iterator[Callable[[], np.ndarray]]:
    """Gives a function with which tasks load `values`."""
    key, data = f"{flow.folder}/{uuid.uuid4().hex}.npy", io.BytesIO()
    np.save(data, values)
    flow.store.write(key, data.getbuffer(), durable=False)
    yield partial(_load, flow.store, key)
    flow.store.delete([key])


def edges_of(part: Part) -> Edges:
    return part()["edge"].to_numpy()


def _load(store: Store, key: str) -> np.ndarray:
    return np.load(io.BytesIO(store.read(key)))


def _firsts(vertices: int, blocks: int) -> np.ndarray:
    return np.arange(blocks + 1) * vertices // blocks


def _route(vertices: int, table: pa.Table, blocks: int) -> tuple[np.ndarray, np.ndarray]:
    own, _ = split_ends(table["edge"].to_numpy())
    return np.arange(len(own)), _firsts(vertices, blocks).searchsorted(own, "right") - 1


def _without_loops(source: EdgeSource) -> pa.Table:
    edges = distinct(source())
    return pa.table({"edge": edges[np.not_equal(*split_ends(edges))]})


def _reversed(part: Part) -> pa.Table:
    sources, targets = split_ends(edges_of(part))
    return pa.table({"edge": join_ends(targets, sources)})


def _sort(_: int, edges: pa.Table) -> dict[str, pa.Table]:
    return {"edges": pa.table({"edge": distinct(edges["edge"].to_numpy())})}


def _gather(blocks: int, load: Callable[[], np.ndarray], reduce: np.ufunc, part: Part) -> np.ndarray:
    values = load()
    first, end = _firsts(len(values), blocks)[part.partition : part.partition + 2]
    return Block(first, end, edges_of(part)).gather(values, reduce)


def _compute_loaded(vertices: int, by_source: Part, by_target: Part, scores: Callable[[Graph], Result]) -> Result:
    return scores(_LoadedGraph(vertices, *(Block(0, vertices, edges_of(part)) for part in (by_source, by_target))))
