"""Harmonic centrality: for each vertex, the sum of 1 / distance from every other one.

Each vertex keeps the set of those that reach it in so many steps, and a pass joins the sets of its in-links. A small
graph has exact bit sets, and a large one HyperLogLog counters (Boldi and Vigna's HyperBall).
"""

from collections.abc import Callable

import numpy as np

from warcmill.jobs.rank.blocks import Graph
from warcmill.parse.signatures.shingles import scramble

MAX_EXACT_VERTICES = 8192
_LONGEST_DISTANCE = 100
_REGISTERS = 128
_BIAS = 0.7213 / (1 + 1.079 / _REGISTERS)
_ROWS_AT_ONCE = 65_536


def harmonic_centrality(graph: Graph) -> np.ndarray:
    if graph.vertices <= MAX_EXACT_VERTICES:
        return _grow_balls(graph, _bit_sets(graph.vertices), np.bitwise_or, _count_bits)
    return _grow_balls(graph, _counters(graph.vertices), np.maximum, _estimate_sizes)


def _grow_balls(
    graph: Graph, balls: np.ndarray, join: np.ufunc, sizes_of: Callable[[np.ndarray], np.ndarray]
) -> np.ndarray:
    centrality, sizes = np.zeros(graph.vertices), sizes_of(balls)
    for distance in range(1, _LONGEST_DISTANCE + 1):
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
