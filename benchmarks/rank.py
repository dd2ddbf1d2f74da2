"""`warcmill rank` on a made-up link graph: its scores against networkx's."""

import argparse
import json
from pathlib import Path

import networkx as nx
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.meter import measure
from benchmarks.report import WARCMILL, Row, add_common_options, publish
from benchmarks.stored_pages import cached, copy_of, fetched_pages, store_crawl

PAGES_PER_HOST = 50
LINKS_PER_PAGE = 10
_PAGES = 10_000
_LINKS_IN_A_FILE = 500_000


def made_up(pages: int) -> tuple[pa.Table, np.ndarray, np.ndarray]:
    """A fifth of the pages have no links. Four links in five stay on their host, and the rest favour a few pages."""
    draw, count = np.random.default_rng(1), round(pages * LINKS_PER_PAGE * 1.12)  # some will be repeats
    sources = np.sort(draw.choice(draw.permutation(pages)[: pages * 4 // 5], count))
    near = sources - sources % PAGES_PER_HOST + draw.integers(0, PAGES_PER_HOST, count)
    far = (draw.random(count) ** 3 * pages).astype(np.int64)
    hosts = (f"h{host % 3}.site{host // 3}.test" for host in (np.arange(pages) // PAGES_PER_HOST).tolist())
    return fetched_pages(hosts), sources, np.where(draw.random(count) < 0.8, np.minimum(near, pages - 1), far)


def store_graph(folder: Path, pages: pa.Table, sources: np.ndarray, targets: np.ndarray) -> None:
    urls, files = pages["url"], len(sources) // _LINKS_IN_A_FILE + 1
    links = (
        pa.table({"source": urls.take(own), "target": urls.take(theirs), "kind": pa.repeat("link", len(own))})
        for own, theirs in zip(np.array_split(sources, files), np.array_split(targets, files), strict=True)
    )
    store_crawl(folder, pages, links)


def agreement(folder: Path, page_count: int) -> list[Row]:
    pages, sources, targets = made_up(page_count)
    graph = nx.empty_graph(pages["url"].to_pylist(), nx.DiGraph)
    ends = (pages["url"].take(numbers[sources != targets]).to_pylist() for numbers in (sources, targets))
    graph.add_edges_from(zip(*ends, strict=True))
    expected = nx.pagerank(graph, tol=1e-16, max_iter=1000), *nx.hits(graph, tol=1e-14)
    with copy_of(folder) as copy:
        report = json.loads(measure([*WARCMILL, "rank", "--dir", copy, "--json"]).checked().output)
        ours = pq.read_table(Path(report["output"], "page/vertices")).to_pylist()
    return [
        {"score": name, "largest difference": f"{max(errors):.0e}", "sum of differences": f"{sum(errors):.0e}"}
        for name, theirs in zip(("pagerank", "hub", "authority"), expected, strict=True)
        for errors in [[abs(row[name] - theirs[row["url"]]) for row in ours]]
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_common_options(parser)
    args = parser.parse_args()
    folder = cached(args.cache / f"rank-{_PAGES}", lambda folder: store_graph(folder, *made_up(_PAGES)))
    if not args.prepare:
        title = f"Scores of {_PAGES:,} pages against networkx"
        publish(args, title, agreement(folder, _PAGES), [f"networkx {nx.__version__}"])


if __name__ == "__main__":
    main()
