"""PageRank and HITS, as networkx defines them. Only vectors are held here; every pass over the edges is the graph's."""

from typing import NamedTuple

import numpy as np

from warcmill.jobs.rank.blocks import Graph

DAMPING = 0.85
# Of the sum of all scores. Rounding errors stay far below it.
_TOLERANCE = 1e-9
_KRYLOV_VECTORS = 12
_MAX_RESTARTS = 25


class Scores(NamedTuple):
    """Each sums to 1, but a graph without edges has no hubs or authorities."""

    pagerank: np.ndarray
    hub: np.ndarray
    authority: np.ndarray


def all_scores(graph: Graph) -> Scores:
    return Scores(pagerank(graph), *hits(graph))


def pagerank(graph: Graph) -> np.ndarray:
    """A vertex without links passes its rank to all. Each pass shrinks the error by DAMPING or more."""
    degrees = graph.over_outlinks(np.ones(graph.vertices), np.add)
    share = DAMPING / np.maximum(degrees, 1)
    ranks = np.full(graph.vertices, 1 / graph.vertices)
    while True:
        before, ranks = ranks, graph.over_inlinks(ranks * share, np.add)
        ranks += (1 - ranks.sum()) / graph.vertices
        if np.abs(ranks - before).sum() < _TOLERANCE:
            return ranks


def hits(graph: Graph) -> tuple[np.ndarray, np.ndarray]:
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
    """The best authority vector that a few passes from `start` can be mixed into, and whether it is good enough."""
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
