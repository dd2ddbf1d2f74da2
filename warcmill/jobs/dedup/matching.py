"""The steps that mark duplicates. A mark is (url, survivor, kind).

A mark always points to a document that is earlier by (merit, url), so marks form no cycle.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from warcmill.crawldb.query import query
from warcmill.jobs.dedup.documents import of_texts
from warcmill.parse.signatures import lsh
from warcmill.parse.signatures.text import MINHASH_BYTES

Tables = dict[str, pa.Table]

# How alike a page and its canonical must be. A print view lacks the menus, but it keeps the title.
_CANONICAL_SIMILARITY = 0.7
_CANONICAL_SIMILARITY_WITH_SAME_TITLE = 0.3


def match_exact(_: int, documents: pa.Table) -> Tables:
    """By content: a page's digest, or a redirect's target."""
    sql = """
        SELECT url, survivor, CASE WHEN redirects THEN 'redirect' ELSE 'exact' END AS kind
        FROM documents JOIN (
            SELECT content, redirects, arg_min(url, (merit, url)) AS survivor FROM documents
            GROUP BY ALL HAVING count(*) > 1
        ) USING (content, redirects)
        WHERE url <> survivor
    """
    marks = query(sql, documents=documents)
    left = _unmarked(documents, marks)
    return {"marks": marks, "left": left.filter(left["minhash"].is_valid()).drop_columns(["content", "redirects"])}


def match_canonical(_: int, claimants: pa.Table, targets: pa.Table) -> Tables:
    """Claimants by their canonical, targets by URL. Only a page that was fetched and has text is a target."""
    sql = """
        SELECT c.url, t.url AS survivor, 'canonical' AS kind, c.minhash, t.minhash AS other,
            coalesce(c.title_hash = t.title_hash, false) AS same_title
        FROM claimants c JOIN targets t ON c.canonical = t.url
        WHERE t.minhash IS NOT NULL AND (t.merit, t.url) < (c.merit, c.url)
    """
    claims = query(sql, claimants=claimants, targets=targets)
    needed = np.where(claims["same_title"].to_numpy(), _CANONICAL_SIMILARITY_WITH_SAME_TITLE, _CANONICAL_SIMILARITY)
    trusted = lsh.similarity(_sketches(claims["minhash"]), _sketches(claims["other"])) >= needed
    marks = claims.filter(trusted).select(["url", "survivor", "kind"])
    return {"marks": marks, "left": _comparable(_unmarked(claimants, marks))}


def match_same_text(partition: int, texts: pa.Table) -> Tables:
    """By content. For an export, this stands for both of the steps above."""
    exact = match_exact(partition, of_texts(texts))
    return {"marks": exact["marks"], "left": _comparable(exact["left"])}


def marked_texts(_: int, texts: pa.Table, marks: pa.Table) -> Tables:
    """By URL."""
    return {"marked": texts.filter(_is_in(texts["url"], marks["url"])).select(["part", "number"])}


def route_by_bands(documents: pa.Table, partitions: int) -> tuple[np.ndarray, np.ndarray]:
    """A document goes once to each partition that holds one of its buckets."""
    places = np.sort(lsh.band_keys(_sketches(documents["minhash"])) % np.uint64(partitions)).astype(np.intp)
    distinct = np.diff(places, prepend=-1) != 0
    return distinct.nonzero()[0], places[distinct]


def find_similar(partitions: int, partition: int, documents: pa.Table) -> Tables:
    """By bands."""
    documents = documents.sort_by([("merit", "ascending"), ("url", "ascending")])
    rows, earlier = lsh.earlier_matches(_sketches(documents["minhash"]), partition, partitions)
    leaders = documents.select(["url", "merit"]).take(earlier).rename_columns(["survivor", "merit"])
    return {"pairs": leaders.append_column("url", documents["url"].take(rows))}


def keep_best_pairs(_: int, documents: pa.Table, pairs: pa.Table) -> Tables:
    """By URL. Several partitions find the same pair, and a large cluster's would all meet at its survivor."""
    sql = """
        SELECT url, unnest(min({'merit': merit, 'survivor': survivor}, $most), recursive := true)
        FROM (SELECT DISTINCT * FROM pairs) GROUP BY url
    """
    best = query(sql, {"most": lsh.MATCHES_PER_ROW}, pairs=pairs)
    return {"pairs": best, "matched": documents.filter(_is_in(documents["url"], best["url"]))}


def keep_pairs_with_survivors(_: int, pairs: pa.Table, matched: pa.Table) -> Tables:
    """Pairs by survivor, the matched by URL. A page that is like no earlier one is certain to survive."""
    return {"pairs": pairs.filter(pc.invert(_is_in(pairs["survivor"], matched["url"])))}


def match_near(_: int, pairs: pa.Table, matched: pa.Table) -> Tables:
    """By URL. Left are the pages that are only like other matched ones; they may yet be like each other."""
    sql = "SELECT url, arg_min(survivor, (merit, survivor)) AS survivor, 'near' AS kind FROM pairs GROUP BY url"
    marks = query(sql, pairs=pairs)
    return {"marks": marks, "left": _unmarked(matched, marks)}


def shorten_chains(_: int, marks: pa.Table, next_marks: pa.Table) -> Tables:
    """Marks by survivor, the same marks again by URL. Each is pointed one step on, where there is one."""
    sql = """
        SELECT m.url, coalesce(n.survivor, m.survivor) AS survivor, m.kind, n.url IS NOT NULL AS moved
        FROM marks m LEFT JOIN next_marks n ON m.survivor = n.url
    """
    marks = query(sql, marks=marks, next_marks=next_marks)
    return {"marks": marks.drop_columns("moved"), "moved": marks.select(["moved"]).filter(marks["moved"])}


def _comparable(documents: pa.Table) -> pa.Table:
    return documents.select(["url", "merit", "minhash"]).filter(lsh.is_comparable(_sketches(documents["minhash"])))


def _unmarked(documents: pa.Table, marks: pa.Table) -> pa.Table:
    return documents.filter(pc.invert(_is_in(documents["url"], marks["url"])))


def _is_in(urls: pa.ChunkedArray, others: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.is_in(urls, others.combine_chunks())


def _sketches(minhashes: pa.ChunkedArray) -> lsh.Sketches:
    if not len(minhashes):
        return np.empty((0, MINHASH_BYTES), np.uint8)
    fixed = minhashes.cast(pa.binary(MINHASH_BYTES)).combine_chunks()
    data = np.frombuffer(fixed.buffers()[1], np.uint8, len(fixed) * MINHASH_BYTES, fixed.offset * MINHASH_BYTES)
    return data.reshape(-1, MINHASH_BYTES)
