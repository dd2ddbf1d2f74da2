"""A graph's edges in blocks: each holds the neighbours of one range of vertices.

An edge is one number, with a vertex in its upper half and that vertex's neighbour in its lower half.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

Edges = NDArray[np.int64]

_HALF = 32
_BYTES_GATHERED_AT_ONCE = 16 << 20


class Graph(Protocol):
    """All that the scores ask of a graph, wherever its edges lie. `values` has a row for each vertex."""

    @property
    def vertices(self) -> int: ...

    def over_inlinks(self, values: np.ndarray, reduce: np.ufunc) -> np.ndarray:
        """For each vertex, the values of those that link to it, reduced; zero if there are none."""

    def over_outlinks(self, values: np.ndarray, reduce: np.ufunc) -> np.ndarray:
        """The same over those that it links to."""


def join_ends(vertices: np.ndarray, neighbours: np.ndarray) -> Edges:
    return vertices.astype(np.int64) << _HALF | neighbours


def split_ends(edges: Edges) -> tuple[Edges, Edges]:
    return edges >> _HALF, edges & ((1 << _HALF) - 1)


def distinct(edges: Edges) -> Edges:
    """Sorted. Many times quicker than numpy's `unique`, which hashes."""
    edges = np.sort(edges)
    return edges[np.diff(edges, prepend=-1) != 0]


@dataclass(frozen=True)
class Block:
    first: int
    end: int
    edges: Edges  # sorted and distinct

    def gather(self, values: np.ndarray, reduce: np.ufunc) -> np.ndarray:
        """A row for each vertex from `first` up to `end`."""
        result = np.zeros((self.end - self.first, *values.shape[1:]), values.dtype)
        for rows, starts, neighbours in self._runs(_BYTES_GATHERED_AT_ONCE // values[:1].nbytes):
            result[rows] = reduce(result[rows], reduce.reduceat(values[neighbours], starts, dtype=values.dtype))
        return result

    def _runs(self, most_edges: int) -> Iterator[tuple[Edges, Edges, Edges]]:
        rows, neighbours = self._ends
        for start in range(0, len(rows), most_edges):
            own = rows[start : start + most_edges]
            starts = np.concatenate(([True], own[1:] != own[:-1])).nonzero()[0]
            yield own[starts] - self.first, starts, neighbours[start : start + most_edges]

    @cached_property
    def _ends(self) -> tuple[Edges, Edges]:
        return split_ends(self.edges)
