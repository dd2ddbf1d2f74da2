import gzip
import io

import networkx as nx
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.support.crawling import Stored, open_driver, run_crawl
from tests.support.inline_cli import command_line
from warcmill.cli.demo import html, links, redirect, static_site, text
from warcmill.jobs.rank import rank
from warcmill.records import LinkKind

FOLDER = "projects/hyperlinkgraph/main"
A, WWW, B, OUT, ADDRESS = (f"http://{h}:{{port}}" for h in ("a.test", "www.a.test", "b.test", "1.out.test", "[::1]"))
LEAVES = [f"/leaf{number}" for number in range(25)]
EDGES = {
    f"{A}/": [f"{A}/changed", f"{A}/emptied", f"{A}/removed", f"{A}/moved", f"{A}/list", f"{B}/", f"{WWW}/"],
    f"{A}/changed": [f"{B}/leaf1"],
    f"{A}/moved": [f"{B}/leaf2"],
    f"{A}/list": [f"{A}/list/2", f"{A}/days/2027-01-30"],
    f"{A}/list/2": [f"{A}/list/3"],
    f"{A}/list/3": [f"{B}/leaf4"],
    f"{A}/days/2027-01-30": [f"{A}/days/2027-01-31"],
    f"{WWW}/": [f"{A}/", f"{OUT}/", f"{ADDRESS}/"],
    f"{B}/": [f"{WWW}/", *(B + leaf for leaf in LEAVES)],
}


def sites():
    before = links(f"{B}/leaf0")
    a = {
        "/": links(*EDGES[f"{A}/"]),
        "/changed": [before, html(f'<a href="{B}/leaf1">new</a> <a rel=nofollow href="{B}/leaf3">paid</a>')],
        "/emptied": [before, html("No links now")],
        "/removed": [before, text("Gone", 410)],
        "/moved": [before, redirect(f"{B}/leaf2")],
        "/list": html('<a rel=next href="/list/2">Older</a> <a href="/days/2027-01-30">A day</a>'),
        "/list/2": html('<link rel=next href="/list/3">'),
        "/list/3": html(f'<meta http-equiv=refresh content="0; url={B}/leaf4">'),
        "/days/2027-01-30": links("/days/2027-01-31"),
        "/days/2027-01-31": html("The last day"),
    }
    b = {"/": links(*EDGES[f"{B}/"]), **{leaf: html(leaf) for leaf in LEAVES}}
    return {
        "a.test": static_site(a),
        "www.a.test": static_site({"/": links(*EDGES[f"{WWW}/"])}),
        "b.test": static_site(b),
    }


@pytest.fixture(scope="module")
def crawled(web, tmp_path_factory):
    folder = tmp_path_factory.mktemp("crawled")
    run_crawl(folder, web, {"discovery.sitemaps": False})
    run_crawl(folder, web, seeds=[], recrawl=True)
    return folder


@pytest.fixture(scope="module", params=[500_000, 10], ids=["in one task", "in many"])
def ranked(request, open_copy):
    driver = open_copy({"crawldb.bucket_rows": request.param})
    driver.crawl.store.write(f"{FOLDER}/host/edges/part-00099.txt.gz", gzip.compress(b"7\t7\n"))
    return Stored(driver.crawl.store, rank(driver))


def table(stored, prefix):
    keys = [entry.key for entry in stored.store.list(FOLDER) if entry.key.startswith(f"{FOLDER}/{prefix}")]
    return pa.concat_tables(pq.read_table(io.BytesIO(stored.store.read(key))) for key in keys).to_pylist()


def lines(stored, prefix):
    keys = [entry.key for entry in stored.store.list(FOLDER) if entry.key.startswith(f"{FOLDER}/{prefix}")]
    return [line.split("\t") for key in keys for line in gzip.decompress(stored.store.read(key)).decode().splitlines()]


def reference(web):
    return nx.relabel_nodes(nx.DiGraph(EDGES), lambda url: url.format(port=web.port))


def test_the_page_graph_has_each_pages_newest_links(ranked, web):
    urls = {row["id"]: row["url"] for row in table(ranked, "page/vertices")}
    edges = [(urls[row["source"]], urls[row["target"]]) for row in table(ranked, "page/edges")]
    assert sorted(urls) == list(range(len(reference(web))))
    assert sorted(edges) == sorted(reference(web).edges)
    assert ranked.report["page"] == {"vertices": len(urls), "edges": len(edges)}


def test_every_kind_of_link_is_an_edge_or_is_left_out_on_purpose(ranked):
    in_the_test_web = {row["kind"] for row in ranked.rows("links")}
    assert in_the_test_web == {"link", "next", "calendar", "refresh", "redirect", "nofollow"}
    assert set(LinkKind) - in_the_test_web == {"sitemap", "feed", "entry", "requisite", "substitute"}


def test_page_scores_agree_with_networkx(ranked, web):
    graph = reference(web)
    expected = nx.pagerank(graph, tol=1e-12, max_iter=500), *nx.hits(graph)
    for name, scores in zip(("pagerank", "hub", "authority"), expected, strict=True):
        assert {row["url"]: row[name] for row in table(ranked, "page/vertices")} == pytest.approx(scores, abs=1e-8)


def test_the_crawldb_has_pagerank_with_a_mean_of_one(ranked):
    ranks = {url: row["rank"] for url, row in ranked.urls().items()}
    pagerank = {row["url"]: row["pagerank"] for row in table(ranked, "page/vertices") if row["url"] in ranks}
    scale = len(ranks) / sum(pagerank.values())
    assert ranks == pytest.approx({url: value * scale for url, value in pagerank.items()}, rel=1e-5)


def test_the_host_graph(ranked):
    names = ["[::1]", "test.a", "test.a.www", "test.b", "test.out.1"]
    assert lines(ranked, "host/vertices/") == [[str(number), name] for number, name in enumerate(names)]
    assert ["".join(edge) for edge in lines(ranked, "host/edges/")] == ["12", "13", "20", "21", "24", "32"]


def test_the_domain_graph(ranked):
    vertices = [["0", "[::1]", "1"], ["1", "test.a", "2"], ["2", "test.b", "1"], ["3", "test.out", "1"]]
    assert lines(ranked, "domain/main-domain-vertices.txt.gz") == vertices
    assert ["".join(edge) for edge in lines(ranked, "domain/main-domain-edges.txt.gz")] == ["10", "12", "13", "21"]


@pytest.mark.parametrize(("level", "more"), [("host", []), ("domain", ["#n_hosts"])])
def test_the_ranks_files(ranked, level, more):
    header, *rows = lines(ranked, f"{level}/main-{level}-ranks.txt.gz")
    names = {str(row["id"]): row["host_rev"] for row in table(ranked, f"{level}/main-{level}-scores")}
    edges = lines(ranked, "host/edges/" if level == "host" else "domain/main-domain-edges")
    graph = nx.relabel_nodes(nx.DiGraph(map(tuple, edges)), names)
    assert header == ["#harmonicc_pos", "#harmonicc_val", "#pr_pos", "#pr_val", "#host_rev", *more]
    assert {row[4]: float(row[1]) for row in rows} == pytest.approx(nx.harmonic_centrality(graph))
    assert {row[4]: float(row[3]) for row in rows} == pytest.approx(nx.pagerank(graph, tol=1e-12))
    assert [int(row[0]) for row in rows] == list(range(1, len(names) + 1))
    for position in 0, 2:
        values = [float(row[position + 1]) for row in sorted(rows, key=lambda row: int(row[position]))]
        assert values == sorted(values, reverse=True)


def test_the_command_on_a_crawl_without_links(web, tmp_path, capsys):
    run = command_line(capsys, tmp_path)
    driver = open_driver(tmp_path, web)
    driver.crawl.save_settings()
    assert "no URLs to rank" in run("rank").out
    assert run("inject", web.url("a.test")).status == 0
    assert "1 page, 0 links" in run("rank").out
    assert [row["rank"] for row in Stored(driver.crawl.store).rows("urls")] == [1]
