"""Finds the soft 404s, the exact copies and the pages that are like their canonical. A mark is (url, survivor, kind).

A mark always points to a document that is earlier by (merit, url), so marks form no cycle.
"""

from functools import partial

import numpy as np
import pyarrow as pa

from warcmill.crawldb.query import query
from warcmill.jobs.dedup.near import sketches
from warcmill.parse.signatures import lsh
from warcmill.spark.datasets import Dataset
from warcmill.spark.sql import Sql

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

# How alike a page and its canonical must be. A print view lacks the menus, but it keeps the title.
_CANONICAL_SIMILARITY = 0.7
_CANONICAL_SIMILARITY_WITH_SAME_TITLE = 0.3

# Merit depends on nothing that changes from round to round, so the same page survives every time. Lower is better.
URL_MERIT = """
    starts_with(url, 'http:')::INTEGER * 2000000 + contains(url, '?')::INTEGER * 1000000 + strlen(url)::INTEGER
"""
_LIVE_URLS = f"""
    SELECT url, {URL_MERIT} AS merit, state = 'redirect' AS redirects,
        if(redirects, encode(redirect_to), digest) AS content
    FROM rows WHERE live
"""
_CAPTURES = """
    SELECT url, time, canonical, minhash,
        CASE WHEN title <> '' THEN (hash(title) >> 1)::BIGINT END AS title_hash,
        text_length <= $longest_text AND regexp_matches(title, $error_title) AS is_error
    FROM pages
"""
_DOCUMENTS = """
    WITH ranked AS (
        SELECT url, canonical, minhash, title_hash, is_error,
            row_number() OVER (PARTITION BY url ORDER BY time DESC) AS age
        FROM pages
    )
    SELECT
        u.url, redirects, content, title_hash, minhash,
        CASE WHEN canonical = u.url THEN 0 WHEN canonical IS NULL THEN 1 ELSE 2 END * 4000000 + merit AS merit,
        nullif(canonical, u.url) AS canonical,
        coalesce(is_error, false) AS is_error
    FROM urls u LEFT JOIN ranked p ON p.url = u.url AND age = 1 AND NOT redirects
"""


def gather(sql: Sql, urls: Dataset, pages: Dataset) -> tuple[Dataset, Dataset]:
    """The live URLs with their newest pages, and the marks of the soft 404s, which are nobody's survivor."""
    values = {"error_title": _ERROR_TITLE, "longest_text": _MAX_ERROR_TEXT}
    captures = pages.map(lambda table: query(_CAPTURES, values, pages=table))
    found = sql.select("dedup: read", _DOCUMENTS, urls=urls.map_sql(_LIVE_URLS), pages=captures)
    errors = "SELECT url, CAST(NULL AS STRING) AS survivor, 'soft_404' AS kind FROM rows WHERE is_error"
    return found.map_sql("FROM rows WHERE NOT is_error"), sql.convert("dedup: soft 404s", found, errors)


def exact_marks(sql: Sql, documents: Dataset) -> Dataset:
    """Marks documents with the same content: a digest, or a redirect's target."""
    repeated = """
        SELECT content, redirects, min_by(url, (merit, url)) AS survivor FROM documents
        WHERE content IS NOT NULL GROUP BY content, redirects HAVING count(*) > 1
    """
    # Two queries, because Spark splits a skewed join only where both sides come straight from a shuffle.
    survivors = sql.select("dedup: survivors", repeated, documents=documents)
    marks = """
        SELECT url, survivor, CASE WHEN redirects THEN 'redirect' ELSE 'exact' END AS kind
        FROM documents JOIN survivors USING (content, redirects) WHERE url <> survivor
    """
    return sql.select("dedup: exact", marks, documents=documents, survivors=survivors)


def canonical_marks(sql: Sql, documents: Dataset, marks: Dataset) -> Dataset:
    """Marks the pages that have no mark yet and are like their canonical page."""
    claims = """
        SELECT c.url, t.url AS survivor, 'canonical' AS kind, c.minhash, t.minhash AS other,
            coalesce(c.title_hash = t.title_hash, false) AS same_title
        FROM claimants c ANTI JOIN marks m ON c.url = m.url JOIN targets t ON c.canonical = t.url
        WHERE t.merit < c.merit OR (t.merit = c.merit AND t.url < c.url)
    """
    signed = documents.map_sql("FROM rows WHERE minhash IS NOT NULL")
    claimants = sql.convert("dedup: claims", signed, "FROM rows WHERE canonical IS NOT NULL")
    trust = partial(map, _trusted)
    return sql.select("dedup: canonical", claims, then=trust, claimants=claimants, marks=marks, targets=signed)


def without_chains(sql: Sql, marks: Dataset) -> Dataset:
    """Points each mark at a survivor that has no mark. Each pass halves the length of every chain."""
    onward = "SELECT m.url, n.survivor, m.kind FROM marks m JOIN marks n ON m.survivor = n.url"
    others = "SELECT url, survivor, kind FROM marks ANTI JOIN moved USING (url)"
    while (moved := sql.select("dedup: chains", onward, marks=marks)).rows:
        marks = moved + sql.select("dedup: chains", others, marks=marks, moved=moved)
    return marks


def _trusted(claims: pa.Table) -> pa.Table:
    needed = np.where(claims["same_title"].to_numpy(), _CANONICAL_SIMILARITY_WITH_SAME_TITLE, _CANONICAL_SIMILARITY)
    is_alike = lsh.similarity(sketches(claims["minhash"]), sketches(claims["other"])) >= needed
    return claims.filter(is_alike).select(["url", "survivor", "kind"])
