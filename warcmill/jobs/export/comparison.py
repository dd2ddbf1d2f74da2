"""An export that compares texts before it writes them: with each other, or with those of an earlier corpus."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from functools import partial

import numpy as np
import pyarrow as pa

from warcmill.crawldb import optouts
from warcmill.crawldb.manifest import Manifest
from warcmill.jobs.dedup import repeated_texts
from warcmill.jobs.export.columns import REMOVED
from warcmill.jobs.export.documents import document_id
from warcmill.jobs.export.since import pages_at
from warcmill.jobs.export.staging import SIGNATURES
from warcmill.jobs.export.tasks import Export, Written
from warcmill.jobs.output import Output
from warcmill.spark.datasets import Dataset, Part, whole_groups
from warcmill.spark.engine import Engine
from warcmill.spark.sql import Keep, Sql

_REPEATED = "SELECT part, number, 'duplicate_text' AS verdict FROM texts SEMI JOIN marks USING (url)"
_CHANGES = """
    SELECT t.part, t.number, CASE
        WHEN m.url IS NOT NULL THEN 'duplicate_text'
        WHEN e.url IS NULL THEN 'new'
        WHEN e.content_hash = t.content_hash THEN 'unchanged'
        ELSE 'changed'
    END AS verdict
    FROM texts t LEFT JOIN (SELECT DISTINCT url FROM marks) m ON m.url = t.url LEFT JOIN earlier e ON e.url = t.url
"""
_KEPT = "SELECT url, content_hash FROM texts ANTI JOIN marks USING (url)"
_REMOVED = f"SELECT url FROM earlier ANTI JOIN ({_KEPT}) kept USING (url)"


def write_compared(
    engine: Engine, sql: Sql, work: Export, urls: Sequence[Part], earlier: Dataset | None
) -> list[Written]:
    """dedup compares whole pages, so it keeps an article that comes again under other menus. This compares texts."""
    staged = engine.shuffle("export", urls, work.choose, partial(work.stage, sql.keep, sql.folder), work.parts).values()
    results = [Written(counts) for _, _, counts in staged]
    texts = Dataset(SIGNATURES, [signatures for _, signatures, _ in staged])
    if rows := texts.rows + (earlier.rows if earlier else 0):
        compare = partial(_compare, texts, earlier, work.selection.duplicates, sql.keep)
        verdicts, removed = sql.start("export: compare", rows, compare)
        tasks = [(part, verdicts.get(part.part)) for part, signatures, _ in staged if signatures.rows]
        results += engine.map("export: write", partial(work.publish_staged, sql.keep), tasks) if tasks else []
        if removed:
            results += engine.map("export: removed", partial(_write_removed, work.output), list(enumerate(removed)))
    return results


def hashes_at(engine: Engine, sql: Sql, work: Export, head: Manifest, moment: datetime) -> Dataset:
    """The URLs and content hashes of the corpus that the same options would have given at that time."""
    # A page that has been withdrawn since must be listed as removed, so later opt-outs and bans do not apply.
    then = replace(work, opted_out=optouts.hosts_at(sql.store, moment), hosts=())
    urls = pages_at(sql, head, moment).parts
    signed = engine.shuffle("export: texts then", urls, then.choose, partial(then.sign, sql.keep), work.parts)
    texts = Dataset(SIGNATURES, list(signed.values()))
    return sql.select("export: hashes then", _KEPT, texts=texts, marks=_repeated(sql, texts, work.selection.duplicates))


def _repeated(sql: Sql, texts: Dataset, keeps_duplicates: bool) -> Dataset:
    """The `url`s of the documents that are left out for repeating another's text."""
    return (
        Dataset(pa.schema({"url": pa.string()})) if keeps_duplicates or not texts.rows else repeated_texts(sql, texts)
    )


def _compare(
    texts: Dataset, earlier: Dataset | None, keeps_duplicates: bool, keep: Keep, sql: Sql
) -> tuple[dict[int, Part], list[Part]]:
    """The verdicts on each staged part's documents, and the URLs that only the earlier corpus has."""

    def by_part(tables: Iterator[pa.Table]) -> Iterator[tuple[int, Part]]:
        for table in whole_groups("part", tables):
            parts, starts, lengths = np.unique(table["part"].to_numpy(), return_index=True, return_counts=True)
            for part, start, length in zip(parts.tolist(), starts, lengths, strict=True):
                yield part, keep(table.slice(start, length))

    inputs = {"texts": texts, "marks": _repeated(sql, texts, keeps_duplicates)}
    if earlier is None:
        return dict(sql.run("export: repeated", _REPEATED, by_part, by=["part"], **inputs)), []
    inputs["earlier"] = earlier
    verdicts = dict(sql.run("export: changes", _CHANGES, by_part, by=["part"], **inputs))
    return verdicts, sql.run("export: removals", _REMOVED, partial(map, keep), by=["url"], **inputs)


def _write_removed(output: Output, task: tuple[int, Part]) -> Written:
    number, part = task
    urls = part.load()["url"].to_pylist()
    output.write("removed", number, ({"document_id": document_id(url), "url": url} for url in urls), REMOVED)
    return Written(Counter({("change", "removed"): len(urls)}))
