"""PageRank, HITS and harmonic centrality, as networkx defines them. Every pass over the edges is the graph's."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from warcmill.jobs.rank.graph import Graph
from warcmill.parse.signatures.shingles import scramble

DAMPING = 0.85
# Of the sum of all scores. Rounding errors stay far below it.
_TOLERANCE = 1e-9
_KRYLOV_VECTORS = 12
_MAX_RESTARTS = 25


class Scores(NamedTuple):
    """PageRank and HITS by vertex. Each sums to 1, but a graph without edges has no hubs or authorities."""

    pagerank: np.ndarray
    hub: np.ndarray
    authority: np.ndarray


def all_scores(graph: Graph) -> Scores:
    """Computes PageRank and HITS."""
    return Scores(_pagerank(graph), *_hits(graph))


def _pagerank(graph: Graph) -> np.ndarray:
    """A vertex without links passes its rank to all. Each pass shrinks the error by DAMPING or more."""
    degrees = graph.over_outlinks(np.ones(graph.vertices), np.add)
    share = DAMPING / np.maximum(degrees, 1)
    ranks = np.full(graph.vertices, 1 / graph.vertices)
    while True:
        before, ranks = ranks, graph.over_inlinks(ranks * share, np.add)
        ranks += (1 - ranks.sum()) / graph.vertices
        if np.abs(ranks - before).sum() < _TOLERANCE:
            return ranks


def _hits(graph: Graph) -> tuple[np.ndarray, np.ndarray]:
    """Hubs and authorities. Plain iteration can take thousands of passes where two communities are about as strong."""
    authority = graph.over_inlinks(np.ones(graph.vertices), np.add)
    if not authority.any():
        return authority, authority
    for _ in range(_MAX_RESTARTS):
        authority, converged = _lanczos(graph, authority)
        if converged:
            break
    authority = np.maximum(authority * np.sign(authority.sum()), 0)
    hub = graph.over_outlinks(authority, np.add)
    return hub / hub.sum(), authority / authority.sum()


def _lanczos(graph: Graph, start: np.ndarray) -> tuple[np.ndarray, bool]:
    """The best authority vector that a few passes from `start` can be mixed into, and whether it is good enough.

    Not scipy's `eigsh`, which adds random vectors: equally strong communities would get arbitrary scores.
    """
    basis = np.zeros((_KRYLOV_VECTORS, graph.vertices))
    projected = np.zeros((_KRYLOV_VECTORS, _KRYLOV_VECTORS))
    vector = start
    for size in range(1, _KRYLOV_VECTORS + 1):
        basis[size - 1] = vector / np.linalg.norm(vector)
        known = basis[:size]
        vector = graph.over_inlinks(graph.over_outlinks(known[-1], np.add), np.add)
        projected[size - 1, :size] = known @ vector
        for _ in range(2):  # the second time takes out the rounding errors of the first
            vector -= (known @ vector) @ known
        values, mixes = np.linalg.eigh(projected[:size, :size])
        if converged := bool(np.linalg.norm(vector) * abs(mixes[-1, -1]) < _TOLERANCE / 10 * values[-1]):
            break
    return mixes[:, -1] @ known, converged


MAX_EXACT_VERTICES = 8192
_MAX_DISTANCE = 100
_REGISTERS = 128
_BIAS = 0.7213 / (1 + 1.079 / _REGISTERS)
_ROWS_AT_ONCE = 65_536


def harmonic_centrality(graph: Graph) -> np.ndarray:
    """For each vertex, the sum of 1 / distance from every other one.

    Each vertex keeps the set of those that reach it in so many steps, and a pass joins the sets of its in-links.
    A small graph has exact bit sets, and a large one HyperLogLog counters (Boldi and Vigna's HyperBall).
    """
    if graph.vertices <= MAX_EXACT_VERTICES:
        return _grow_balls(graph, _bit_sets(graph.vertices), np.bitwise_or, _count_bits)
    return _grow_balls(graph, _counters(graph.vertices), np.maximum, _estimate_sizes)


def _grow_balls(
    graph: Graph, balls: np.ndarray, join: np.ufunc, sizes_of: Callable[[np.ndarray], np.ndarray]
) -> np.ndarray:
    centrality, sizes = np.zeros(graph.vertices), sizes_of(balls)
    for distance in range(1, _MAX_DISTANCE + 1):
        grown = join(balls, graph.over_inlinks(balls, join))
        if np.array_equal(grown, balls):
            break
        balls, smaller, sizes = grown, sizes, np.maximum(sizes, sizes_of(grown))
        centrality += (sizes - smaller) / distance
    return centrality


def _bit_sets(vertices: int) -> np.ndarray:
    own = np.arange(vertices, dtype=np.uint64)
    sets = np.zeros((vertices, vertices // 64 + 1), np.uint64)
    sets[own, own // 64] = np.uint64(1) << own % 64
    return sets


def _count_bits(sets: np.ndarray) -> np.ndarray:
    return np.bitwise_count(sets).sum(axis=1, dtype=np.float64)


def _counters(vertices: int) -> np.ndarray:
    rest, register = np.divmod(scramble(np.arange(1, vertices + 1, dtype=np.uint64)), _REGISTERS)
    counters = np.zeros((vertices, _REGISTERS), np.uint8)
    counters[np.arange(vertices), register] = np.bitwise_count(rest ^ (rest - 1))  # trailing zeros, plus one
    return counters


def _estimate_sizes(counters: np.ndarray) -> np.ndarray:
    weights, estimates = 0.5 ** np.arange(256, dtype=np.float32), []
    for start in range(0, len(counters), _ROWS_AT_ONCE):
        rows = counters[start : start + _ROWS_AT_ONCE]
        raw = _BIAS * _REGISTERS**2 / weights[rows].sum(axis=1, dtype=np.float64)
        empty = _REGISTERS - np.count_nonzero(rows, axis=1)
        by_empty = _REGISTERS * np.log(_REGISTERS / np.maximum(empty, 1))
        estimates.append(np.where((raw < 2.5 * _REGISTERS) & (empty > 0), by_empty, raw))
    return np.concatenate(estimates)
