"""The steps that mark duplicates. A mark is (url, survivor, kind).

A mark always points to a document that is earlier by (merit, url), so marks form no cycle.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from warcmill.crawldb.query import query
from warcmill.parse.signatures import lsh
from warcmill.parse.signatures.text import MINHASH_BYTES

URL_COLUMNS = (
    *("url", "host", "host_key", "kind", "state", "excluded_by", "digest", "redirect_to"),
    *("duplicate_of", "duplicate_kind"),
)
HELD_URLS = """
    SELECT * EXCLUDE (kind, excluded_by),
        state IN ('fetched', 'redirect') AND kind IS NULL AND excluded_by IS NULL AS live
    FROM rows WHERE live OR duplicate_kind IS NOT NULL OR duplicate_of IS NOT NULL
"""
PAGE_COLUMNS = ("url", "time", "title", "text_length", "canonical", "minhash")

_NOT_FOUND = (
    r"(the |this |that )?((requested )?(page|file|product|article|item|content|document|url) )?"
    r"((was |is |could |can ?)?not (be )?found|(can|couldn)['’]t be found)"
    r"|(the |this )?(page|product|article|item) (does not exist|doesn['’]t exist|(is )?no longer (exists|available))"
    r"|no such page|nothing (was )?found|(seite )?(wurde )?nicht gefunden|page (introuvable|non trouvée)"
    r"|página (no|não) encontrada|pagina (non trovata|niet gevonden)|страница не найдена|nie znaleziono strony"
    r"|sayfa bulunamadı|(お探しの)?ページ[がは]見つかりません(でした)?|页面(不存在|未找到)|找不到(页面|網頁)"
)
_CODE = r"((error|fehler|erreur|errore|ошибка|http) )?404( (error|page))?"
# A whole part of the title, so that an article about such errors is not taken for one.
_BREAK = r"\s*[|:·»]\s*|\s[-–—]\s"
_ERROR_TITLE = (
    rf"(?i)(^|{_BREAK})((oops|sorry)\W+)?({_CODE}|({_CODE}\W+)?({_NOT_FOUND})(\W+404\)?)?)[.!。]*($|{_BREAK})"
)
# A reference page about the error can have the very same title.
_MAX_ERROR_TEXT = 5000

# Merit depends on nothing that changes from round to round, so the same page survives every time. Lower is better.
_URL_MERIT = """
    starts_with(url, 'http:')::INTEGER * 2000000 + contains(url, '?')::INTEGER * 1000000 + strlen(url)::INTEGER
"""
_DOCUMENTS = f"""
    WITH newest AS (
        SELECT url AS page_url, title, text_length, canonical, minhash
        FROM pages QUALIFY row_number() OVER (PARTITION BY url ORDER BY time DESC) = 1
    )
    SELECT
        url,
        CASE WHEN canonical = url THEN 0 WHEN canonical IS NULL THEN 1 ELSE 2 END * 4000000 + {_URL_MERIT} AS merit,
        state = 'redirect' AS redirects,
        CASE WHEN redirects THEN encode(redirect_to) ELSE digest END AS content,
        nullif(canonical, url) AS canonical,
        CASE WHEN title <> '' THEN hash(title) END AS title_hash,
        minhash,
        coalesce(text_length <= $longest_text AND regexp_matches(title, $error_title), false) AS is_error
    FROM urls LEFT JOIN newest ON page_url = CASE WHEN state = 'fetched' THEN url END
    WHERE live
"""


def gather(_: int, urls: pa.Table, pages: pa.Table) -> dict[str, pa.Table]:
    """Joins URLs with their newest pages, by URL. A soft 404 is marked at once, so that it is nobody's survivor."""
    values = {"error_title": _ERROR_TITLE, "longest_text": _MAX_ERROR_TEXT}
    documents = query(_DOCUMENTS, values, urls=urls, pages=pages)
    marks = "SELECT url, NULL::VARCHAR AS survivor, 'soft_404' AS kind FROM documents WHERE is_error"
    return {
        "urls": urls,
        "documents": query("SELECT * EXCLUDE is_error FROM documents WHERE NOT is_error", documents=documents),
        "marks": query(marks, documents=documents),
    }


Tables = dict[str, pa.Table]

# How alike a page and its canonical must be. A print view lacks the menus, but it keeps the title.
_CANONICAL_SIMILARITY = 0.7
_CANONICAL_SIMILARITY_WITH_SAME_TITLE = 0.3


def match_exact(_: int, documents: pa.Table) -> Tables:
    """Marks documents with the same content (a digest, or a redirect's target). Partitioned by content."""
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
    """Marks pages that are like their canonical page. Claimants come by their canonical, targets by URL."""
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
    """Marks an export's equal texts, in place of both steps above. Partitioned by content."""
    sql = f"SELECT url, {_URL_MERIT} AS merit, false AS redirects, content, minhash FROM texts"
    exact = match_exact(partition, query(sql, texts=texts))
    return {"marks": exact["marks"], "left": _comparable(exact["left"])}


def marked_texts(_: int, texts: pa.Table, marks: pa.Table) -> Tables:
    """Picks the texts that have a mark. Partitioned by URL."""
    return {"marked": texts.filter(_is_in(texts["url"], marks["url"])).select(["part", "number"])}


def route_by_bands(documents: pa.Table, partitions: int) -> tuple[np.ndarray, np.ndarray]:
    """Sends a document once to each partition that holds one of its LSH buckets."""
    places = np.sort(lsh.band_keys(_sketches(documents["minhash"])) % np.uint64(partitions)).astype(np.intp)
    distinct = np.diff(places, prepend=-1) != 0
    return distinct.nonzero()[0], places[distinct]


def find_similar(partitions: int, partition: int, documents: pa.Table) -> Tables:
    """Pairs each document with earlier ones that are like it. Partitioned by LSH band."""
    documents = documents.sort_by([("merit", "ascending"), ("url", "ascending")])
    rows, earlier = lsh.earlier_matches(_sketches(documents["minhash"]), partition, partitions)
    leaders = documents.select(["url", "merit"]).take(earlier).rename_columns(["survivor", "merit"])
    return {"pairs": leaders.append_column("url", documents["url"].take(rows))}


def keep_best_pairs(_: int, documents: pa.Table, pairs: pa.Table) -> Tables:
    """Keeps each URL's best few pairs, by URL. Otherwise a large cluster's would all meet at its survivor."""
    sql = """
        SELECT url, unnest(min({'merit': merit, 'survivor': survivor}, $most), recursive := true)
        FROM (SELECT DISTINCT * FROM pairs) GROUP BY url
    """
    best = query(sql, {"most": lsh.MATCHES_PER_ROW}, pairs=pairs)
    return {"pairs": best, "matched": documents.filter(_is_in(documents["url"], best["url"]))}


def keep_pairs_with_survivors(_: int, pairs: pa.Table, matched: pa.Table) -> Tables:
    """Keeps the pairs whose survivor is like no earlier page. Pairs come by survivor, the matched by URL."""
    return {"pairs": pairs.filter(pc.invert(_is_in(pairs["survivor"], matched["url"])))}


def match_near(_: int, pairs: pa.Table, matched: pa.Table) -> Tables:
    """Marks near-duplicates, by URL. Those left are only like other matched pages, and may be like each other."""
    sql = "SELECT url, arg_min(survivor, (merit, survivor)) AS survivor, 'near' AS kind FROM pairs GROUP BY url"
    marks = query(sql, pairs=pairs)
    return {"marks": marks, "left": _unmarked(matched, marks)}


def shorten_chains(_: int, marks: pa.Table, next_marks: pa.Table) -> Tables:
    """Points each mark at its survivor's survivor, if any. Marks come by survivor, and again by URL."""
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
