import networkx as nx
import numpy as np
import pyarrow as pa
import pytest

from tests.support.crawling import InlineEngine
from warcmill.jobs.rank.graph import Graph
from warcmill.jobs.rank.scores import harmonic_centrality, page_scores
from warcmill.spark.datasets import Dataset, in_memory
from warcmill.spark.sql import Sql
from warcmill.storage import open_store


def random_pairs(vertices, edges, seed=1):
    """A fifth of the vertices have no links, and a few get most of them. There are loops and repeats."""
    draw = np.random.default_rng(seed)
    targets = draw.permutation(vertices)[(draw.random(edges) ** 3 * vertices).astype(int)]
    return np.column_stack([draw.integers(0, vertices * 4 // 5, edges), targets])


@pytest.fixture
def both(tmp_path):
    def build(vertices, pairs, slices=1):
        pairs = np.array(pairs, np.int64).reshape(-1, 2)
        sql = Sql(open_store(str(tmp_path)), "work", -(-vertices // slices), InlineEngine())
        halves = [pa.table(list(half.T), ["source", "target"]) for half in np.array_split(pairs, 2)]
        reference = nx.empty_graph(vertices, nx.DiGraph)
        reference.add_edges_from((source, target) for source, target in pairs.tolist() if source != target)
        return Graph.build(sql, vertices, Dataset(halves[0].schema, list(map(in_memory, halves)))), reference

    return build


def scores_of(graph):
    table = pa.concat_tables(graph.compute("scores", page_scores).tables())
    return {name: table[name].to_numpy() for name in table.column_names}


def centrality_of(graph):
    found = graph.compute("centrality", lambda graph: {"harmonic": harmonic_centrality(graph)})
    return pa.concat_tables(found.tables())["harmonic"].to_numpy()


def error(ours, theirs):
    return np.abs(ours - [theirs[vertex] for vertex in range(len(ours))]).sum()


@pytest.mark.parametrize("slices", [1, 4])
def test_scores_agree_with_networkx(both, slices):
    graph, reference = both(10_000, random_pairs(10_000, 50_000), slices)
    scores = scores_of(graph)
    hubs, authorities = nx.hits(reference, tol=1e-12)
    assert graph.edges.rows == reference.number_of_edges()
    assert error(scores["pagerank"], nx.pagerank(reference, tol=1e-14, max_iter=500)) < 1e-6
    assert error(scores["hub"], hubs) < 1e-6
    assert error(scores["authority"], authorities) < 1e-6


def test_an_iteration_deletes_the_vectors_that_it_is_done_with(both):
    graph, _ = both(100, random_pairs(100, 500), slices=2)
    before = len(graph.sql.store.list("work"))
    scores_of(graph)
    assert len(graph.sql.store.list("work")) - before < 2 * 50


def test_hits_tells_apart_two_communities_of_nearly_equal_strength(both):
    stars = [(hub, 0) for hub in range(2, 1002)] + [(hub, 1) for hub in range(1002, 2001)]
    graph, _ = both(2001, stars)
    assert scores_of(graph)["authority"][:2] == pytest.approx([1, 0], abs=1e-7)


def test_equal_communities_get_equal_scores(both):
    graph, _ = both(4, [(0, 1), (2, 3)], slices=2)
    scores = scores_of(graph)
    assert [*scores["hub"], *scores["authority"]] == pytest.approx([0.5, 0, 0.5, 0, 0, 0.5, 0, 0.5])


def test_a_graph_without_edges(both):
    graph, _ = both(4, [(2, 2)])
    assert [values.tolist() for values in scores_of(graph).values()] == [[0.25] * 4, [0] * 4, [0] * 4]
    assert not centrality_of(graph).any()


def test_harmonic_centrality_of_a_small_graph_is_exact(both, monkeypatch):
    monkeypatch.setattr("warcmill.jobs.rank.graph._BYTES_GATHERED_AT_ONCE", 1000)
    graph, reference = both(300, random_pairs(300, 900), slices=3)
    assert error(centrality_of(graph), nx.harmonic_centrality(reference)) < 1e-6


def test_hyperball_is_near_the_exact_centrality(both, monkeypatch):
    graph, _ = both(3000, random_pairs(3000, 12_000))
    exact = centrality_of(graph)
    monkeypatch.setattr("warcmill.jobs.rank.scores.MAX_EXACT_VERTICES", 0)
    estimated = centrality_of(graph)
    assert 0 < np.abs(estimated - exact).sum() / exact.sum() < 0.15
    assert np.corrcoef(estimated, exact)[0, 1] > 0.99
