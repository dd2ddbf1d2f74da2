"""Finds near-duplicates by locality-sensitive hashing.

The documents are numbered by (merit, url), so the lower of two ids is the better survivor, and no shuffle of the bands
carries a URL. A bucket streams through its task, which holds only the leaders, so it may have any size.
"""

from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa

from warcmill.parse.signatures import lsh
from warcmill.parse.signatures.text import MINHASH_BYTES
from warcmill.spark.datasets import Dataset
from warcmill.spark.sql import Sql

_ROUNDS = 6
_MATCHES_PER_DOCUMENT = 3

_UNMARKED = "SELECT url, minhash FROM documents ANTI JOIN marks USING (url) ORDER BY merit, url"
_BEST_PAIRS = f"""
    SELECT id, leader, place FROM (
        SELECT id, leader, row_number() OVER (PARTITION BY id ORDER BY leader) AS place
        FROM (SELECT DISTINCT id, leader FROM pairs)
    ) WHERE place <= {_MATCHES_PER_DOCUMENT}
"""
# A survivor is a leader that is like no earlier document. A matched document may have none.
_MATCHED = """
    SELECT b.id, min(CASE WHEN m.id IS NULL THEN b.leader END) AS survivor
    FROM best b LEFT JOIN best m ON m.id = b.leader AND m.place = 1 GROUP BY b.id
"""
_LEFT = "SELECT id, url, minhash FROM documents JOIN matched USING (id) WHERE survivor IS NULL"
_MARKS = """
    SELECT d.url, s.url AS survivor, 'near' AS kind
    FROM matched m JOIN documents d ON d.id = m.id JOIN documents s ON s.id = m.survivor
"""


def near_marks(sql: Sql, documents: Dataset, marks: Dataset) -> Dataset:
    """Marks the near-duplicates among the documents that have no mark yet.

    In rounds, so that every near-duplicate is like its survivor itself, and not just like a page that is.
    """
    left = sql.select("dedup: unmarked", _UNMARKED, documents=documents.map(_comparable), marks=marks).numbered("id")
    found = Dataset(marks.schema)
    for _ in range(_ROUNDS):
        if not left.rows or not (pairs := similar_pairs(sql, left)).rows:
            break
        matched = sql.select("dedup: matched", _MATCHED, best=sql.select("dedup: best", _BEST_PAIRS, pairs=pairs))
        found += sql.select("dedup: near", _MARKS, matched=matched, documents=left)
        left = sql.select("dedup: left", _LEFT, matched=matched, documents=left)
    return found


def similar_pairs(sql: Sql, documents: Dataset) -> Dataset:
    """Pairs each document's `id` with that of a `leader`, an earlier one that is like it, in each of its buckets."""
    # Most buckets have one document. They are dropped while a row is still two numbers.
    bands = documents.map(_bands, growth=2)
    members = sql.select("dedup: bands", "SELECT bucket, id FROM bands", by=["bucket"], then=_not_alone, bands=bands)
    signed = "SELECT bucket, id, minhash FROM members JOIN documents USING (id)"
    return sql.select("dedup: pairs", signed, by=["bucket", "id"], then=_pairs, members=members, documents=documents)


def _comparable(documents: pa.Table) -> pa.Table:
    signed = documents.select(["url", "merit", "minhash"]).drop_null()
    return signed.filter(lsh.is_comparable(sketches(signed["minhash"])))


def _bands(documents: pa.Table) -> pa.Table:
    keys = lsh.band_keys(sketches(documents["minhash"]))
    return pa.table({"bucket": keys.ravel().view(np.int64), "id": documents["id"].to_numpy().repeat(lsh.BANDS)})


def _not_alone(tables: Iterable[pa.Table]) -> Iterator[pa.Table]:
    last, is_last_kept = None, False
    for table in tables:
        rows = table if last is None else pa.concat_tables([last, table])
        buckets = rows["bucket"].to_numpy()
        kept = np.zeros(len(rows), np.bool_)
        kept[1:] = buckets[1:] == buckets[:-1]
        kept[:-1] |= kept[1:]
        kept[:1] &= not is_last_kept
        yield rows.filter(kept)
        last, is_last_kept = rows[-1:], bool(kept[-1:].any())


def _pairs(tables: Iterable[pa.Table]) -> Iterator[pa.Table]:
    """A bucket may go on in the next table. Its leaders so far, the first rows without a match, go along."""
    carried: list[pa.Table] = []
    for table in tables:
        rows = pa.concat_tables([*carried, table])
        buckets, ids = rows["bucket"].to_numpy(), rows["id"].to_numpy()
        matched, leaders = lsh.bucket_matches(sketches(rows["minhash"]), buckets)
        yield pa.table({"id": ids[matched], "leader": ids[leaders]})
        is_open = buckets == buckets[-1:]
        is_open[matched] = False
        carried = [rows.take(is_open.nonzero()[0][: lsh.LEADERS_PER_BUCKET])]


def sketches(minhashes: pa.ChunkedArray) -> lsh.Sketches:
    """A column of MinHash signatures as a matrix."""
    if not len(minhashes):
        return np.empty((0, MINHASH_BYTES), np.uint8)
    fixed = minhashes.cast(pa.binary(MINHASH_BYTES)).combine_chunks()
    data = np.frombuffer(fixed.buffers()[1], np.uint8, len(fixed) * MINHASH_BYTES, fixed.offset * MINHASH_BYTES)
    return data.reshape(-1, MINHASH_BYTES)
