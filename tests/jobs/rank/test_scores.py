from functools import partial

import networkx as nx
import numpy as np
import pytest

from tests.support.crawling import InlineEngine
from warcmill.jobs.rank.graph import StoredGraph, join_ends
from warcmill.jobs.rank.scores import all_scores, harmonic_centrality
from warcmill.spark.dataflow import Dataflow
from warcmill.storage import open_store


def random_pairs(vertices, edges, seed=1):
    """A fifth of the vertices have no links, and a few get most of them. There are loops and repeats."""
    draw = np.random.default_rng(seed)
    targets = draw.permutation(vertices)[(draw.random(edges) ** 3 * vertices).astype(int)]
    return np.column_stack([draw.integers(0, vertices * 4 // 5, edges), targets])


@pytest.fixture
def both(tmp_path):
    def build(vertices, pairs, blocks=1):
        pairs = np.array(pairs, np.int64).reshape(-1, 2)
        flow = Dataflow(open_store(str(tmp_path)), "work", 1, InlineEngine())
        sources = [partial(join_ends, *half.T) for half in np.array_split(pairs, 2)]
        reference = nx.empty_graph(vertices, nx.DiGraph)
        reference.add_edges_from((source, target) for source, target in pairs.tolist() if source != target)
        return StoredGraph.build(flow, vertices, sources, len(pairs), len(pairs) // blocks + 1), reference

    return build


def error(ours, theirs):
    return np.abs(ours - [theirs[vertex] for vertex in range(len(ours))]).sum()


@pytest.mark.parametrize("blocks", [1, 4])
def test_scores_agree_with_networkx(both, blocks):
    graph, reference = both(10_000, random_pairs(10_000, 50_000), blocks)
    scores = graph.compute("scores", all_scores)
    hubs, authorities = nx.hits(reference, tol=1e-12)
    assert (len(graph.by_source), graph.edges) == (blocks, reference.number_of_edges())
    assert error(scores.pagerank, nx.pagerank(reference, tol=1e-14, max_iter=500)) < 1e-6
    assert error(scores.hub, hubs) < 1e-6
    assert error(scores.authority, authorities) < 1e-6


def test_hits_tells_apart_two_communities_of_nearly_equal_strength(both):
    stars = [(hub, 0) for hub in range(2, 1002)] + [(hub, 1) for hub in range(1002, 2001)]
    graph, _ = both(2001, stars)
    assert graph.compute("scores", all_scores).authority[:2] == pytest.approx([1, 0], abs=1e-7)


def test_equal_communities_get_equal_scores(both):
    graph, _ = both(4, [(0, 1), (2, 3)], blocks=2)
    scores = graph.compute("scores", all_scores)
    assert [*scores.hub, *scores.authority] == pytest.approx([0.5, 0, 0.5, 0, 0, 0.5, 0, 0.5])


def test_a_graph_without_edges(both):
    graph, _ = both(4, [(2, 2)])
    assert [values.tolist() for values in graph.compute("scores", all_scores)] == [[0.25] * 4, [0] * 4, [0] * 4]
    assert not graph.compute("centrality", harmonic_centrality).any()


def test_harmonic_centrality_of_a_small_graph_is_exact(both, monkeypatch):
    monkeypatch.setattr("warcmill.jobs.rank.graph._BYTES_GATHERED_AT_ONCE", 1000)
    graph, reference = both(300, random_pairs(300, 900), blocks=3)
    assert error(graph.compute("centrality", harmonic_centrality), nx.harmonic_centrality(reference)) < 1e-6


def test_hyperball_is_near_the_exact_centrality(both, monkeypatch):
    graph, _ = both(3000, random_pairs(3000, 12_000))
    exact = graph.compute("centrality", harmonic_centrality)
    monkeypatch.setattr("warcmill.jobs.rank.scores.MAX_EXACT_VERTICES", 0)
    estimated = graph.compute("centrality", harmonic_centrality)
    assert 0 < np.abs(estimated - exact).sum() / exact.sum() < 0.15
    assert np.corrcoef(estimated, exact)[0, 1] > 0.99
