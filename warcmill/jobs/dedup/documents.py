"""What dedup knows of each URL, and the order that decides which of two duplicates survives."""

import pyarrow as pa

from warcmill.crawldb.query import query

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
_LONGEST_ERROR_TEXT = 5000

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
    """By URL. A soft 404 is marked at once, so that it is nobody's survivor."""
    values = {"error_title": _ERROR_TITLE, "longest_text": _LONGEST_ERROR_TEXT}
    documents = query(_DOCUMENTS, values, urls=urls, pages=pages)
    marks = "SELECT url, NULL::VARCHAR AS survivor, 'soft_404' AS kind FROM documents WHERE is_error"
    return {
        "urls": urls,
        "documents": query("SELECT * EXCLUDE is_error FROM documents WHERE NOT is_error", documents=documents),
        "marks": query(marks, documents=documents),
    }


def of_texts(texts: pa.Table) -> pa.Table:
    """The same for the texts of an export, each with a `url`, a hash as its `content`, and a `minhash`."""
    return query(f"SELECT url, {_URL_MERIT} AS merit, false AS redirects, content, minhash FROM texts", texts=texts)
