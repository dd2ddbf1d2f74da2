"""PageRank, HITS and harmonic centrality, as networkx defines them.

The driver sees only sums. The functions that take `_` or `ids` run in the tasks, on one slice of their vectors.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from warcmill.jobs.rank.graph import Graph, Step, Vector
from warcmill.parse.signatures.shingles import scramble

DAMPING = 0.85
# Of the sum of all scores. Rounding errors stay far below it.
_TOLERANCE = 1e-9
_KRYLOV_VECTORS = 12
_MAX_RESTARTS = 25


def page_scores(graph: Graph) -> dict[str, Vector]:
    """PageRank and HITS. Each sums to 1, but a graph without edges has no hubs or authorities."""
    [ones], _ = graph.each(lambda ids: ([np.ones(len(ids))], 0))
    pagerank = _pagerank(graph, ones)
    hub, authority = _hits(graph, ones)
    return {"pagerank": pagerank, "hub": hub, "authority": authority}


def group_scores(graph: Graph) -> dict[str, Vector]:
    """The scores of hosts or domains."""
    return page_scores(graph) | {"harmonic": harmonic_centrality(graph)}


def _pagerank(graph: Graph, ones: Vector) -> Vector:
    """A vertex without links passes its rank to all. Each pass shrinks the error by DAMPING or more."""
    degrees = graph.over_outlinks(ones, np.add)
    received, ranks, passed_on = Vector({}, ones.like), ones, 0.0
    while True:
        step = partial(_next_ranks, (1 - passed_on) / graph.vertices)
        (ranks, shares), (change, passed_on) = graph.each(step, received, ranks, degrees)
        if change < _TOLERANCE:
            return ranks
        received = graph.over_inlinks(shares, np.add)


def _next_ranks(base: float, _: np.ndarray, received: np.ndarray, before: np.ndarray, degrees: np.ndarray) -> Step:
    ranks = received + base
    shares = ranks * (DAMPING / np.maximum(degrees, 1))
    return [ranks, shares], [np.abs(ranks - before).sum(), (shares * degrees).sum()]


def _hits(graph: Graph, ones: Vector) -> tuple[Vector, Vector]:
    """Hubs and authorities. Plain iteration can take thousands of passes where two communities are about as strong."""
    authority = graph.over_inlinks(ones, np.add)
    if not graph.edges.rows:
        return authority, authority
    for _ in range(_MAX_RESTARTS):
        authority, converged = _lanczos(graph, authority)
        if converged:
            break
    sign = np.sign(_sum(graph, authority))
    [authority], _ = graph.each(lambda _, values: ([np.maximum(values * sign, 0)], 0), authority)
    hub = graph.over_outlinks(authority, np.add)
    return _mix(graph, [1 / _sum(graph, hub)], [hub]), _mix(graph, [1 / _sum(graph, authority)], [authority])


def _lanczos(graph: Graph, start: Vector) -> tuple[Vector, bool]:
    """The best authority vector that a few passes from `start` can be mixed into, and whether it is good enough.

    Not scipy's `eigsh`, which adds random vectors: equally strong communities would get arbitrary scores.
    """
    basis: list[Vector] = []  # orthogonal, but not scaled, which would take a job for each
    norms: list[float] = []
    projected = np.zeros((_KRYLOV_VECTORS, _KRYLOV_VECTORS))
    vector, norm = start, np.sqrt(_products(graph, start, [])[-1])
    for size in range(1, _KRYLOV_VECTORS + 1):
        basis.append(vector)
        norms.append(norm)
        vector = graph.over_inlinks(graph.over_outlinks(vector, np.add), np.add)
        products = _products(graph, vector, basis)
        projected[size - 1, :size] = products[:-1] / norms / norm
        for scale in 1 / norm, 1:  # the second time takes out the rounding errors of the first
            weights = np.append(-products[:-1] / np.square(norms), 1) * scale
            [vector], products = graph.each(partial(_mix_and_multiply, weights), *basis, vector)
        norm = np.sqrt(products[-1])
        values, mixes = np.linalg.eigh(projected[:size, :size])
        if converged := bool(norm * abs(mixes[-1, -1]) < _TOLERANCE / 10 * values[-1]):
            break
    return _mix(graph, (mixes[:, -1] / norms).tolist(), basis), converged


def _sum(graph: Graph, vector: Vector) -> float:
    return graph.each(lambda _, values: ([], values.sum()), vector)[1]


def _mix(graph: Graph, weights: list[float], vectors: list[Vector]) -> Vector:
    return graph.each(lambda _, *values: ([np.dot(weights, values)], 0), *vectors)[0][0]


def _products(graph: Graph, vector: Vector, others: list[Vector]) -> np.ndarray:
    """The vector's dot product with each of the others, and with itself."""
    return graph.each(lambda _, *values: ([], np.dot(values, values[-1])), *others, vector)[1]


def _mix_and_multiply(weights: np.ndarray, _: np.ndarray, *values: np.ndarray) -> Step:
    """The mix takes the place of the last vector. The sums are its `_products`."""
    rows = np.array(values)
    rows[-1] = weights @ rows
    return [rows[-1].copy()], rows @ rows[-1]


MAX_EXACT_VERTICES = 8192
_MAX_DISTANCE = 100
_REGISTERS = 128
_BIAS = 0.7213 / (1 + 1.079 / _REGISTERS)
_ROWS_AT_ONCE = 65_536

_OfSlice = Callable[[np.ndarray], np.ndarray]


def harmonic_centrality(graph: Graph) -> Vector:
    """For each vertex, the sum of 1 / distance from every other one.

    Each vertex keeps the set of those that reach it in so many steps, and a pass joins the sets of its in-links.
    A small graph has exact bit sets, and a large one HyperLogLog counters (Boldi and Vigna's HyperBall).
    """
    if graph.vertices <= MAX_EXACT_VERTICES:
        return _grow_balls(graph, partial(_bit_sets, graph.vertices), np.bitwise_or, _count_bits)
    return _grow_balls(graph, _counters, np.maximum, _estimate_sizes)


def _grow_balls(graph: Graph, first_balls: _OfSlice, join: np.ufunc, sizes_of: _OfSlice) -> Vector:
    def start(ids: np.ndarray) -> Step:
        balls = first_balls(ids)
        return [balls, sizes_of(balls), np.zeros(len(ids))], 0

    def grow(distance: int, _: np.ndarray, *values: np.ndarray) -> Step:
        received, balls, smaller, centrality = values
        grown = join(balls, received)
        sizes = np.maximum(smaller, sizes_of(grown))
        return [grown, sizes, centrality + (sizes - smaller) / distance], not np.array_equal(grown, balls)

    (balls, sizes, centrality), _ = graph.each(start)
    for distance in range(1, _MAX_DISTANCE + 1):
        received = graph.over_inlinks(balls, join)
        (balls, sizes, centrality), grew = graph.each(partial(grow, distance), received, balls, sizes, centrality)
        if not grew:
            break
    return centrality


def _bit_sets(vertices: int, ids: np.ndarray) -> np.ndarray:
    sets = np.zeros((len(ids), vertices // 64 + 1), np.uint64)
    sets[np.arange(len(ids)), ids // 64] = np.uint64(1) << ids.astype(np.uint64) % 64
    return sets


def _count_bits(sets: np.ndarray) -> np.ndarray:
    return np.bitwise_count(sets).sum(axis=1, dtype=np.float64)


def _counters(ids: np.ndarray) -> np.ndarray:
    rest, register = np.divmod(scramble(ids.astype(np.uint64) + 1), _REGISTERS)
    counters = np.zeros((len(ids), _REGISTERS), np.uint8)
    counters[np.arange(len(ids)), register] = np.bitwise_count(rest ^ (rest - 1))  # trailing zeros, plus one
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
