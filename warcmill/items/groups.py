"""The steps that give one group to the items that are the same thing.

Items are matched within blocks that share a key. Matches join into clusters, and since a vague title can bridge two
models, each cluster is then matched again as a whole.
"""

from collections.abc import Iterator
from itertools import groupby

import orjson
import pyarrow as pa

from warcmill.crawldb.parquet import concat, read_batches, write_table
from warcmill.crawldb.query import query
from warcmill.crawldb.schemas import TEXT
from warcmill.crawldb.segments import TableFile
from warcmill.items.matching import blocking_keys, link
from warcmill.items.recipe import short_hash
from warcmill.items.tables import GROUPS
from warcmill.storage import Store

Tables = dict[str, pa.Table]

# Of different descriptions. Words that more share tell nothing, though an identifier (a key with #) still does.
_MAX_BLOCK = 200
_BATCH_ROWS = 20_000
_COMPARED = "name", "brand", "gtin", "mpn", "telephone"
_DESCRIBED = pa.schema({"item_id": TEXT, "time": pa.int64(), "description": TEXT})
_KEYED = pa.schema({"key": TEXT, "item_id": TEXT, "description": TEXT})
_MATCHES = pa.schema({"match": TEXT, "item_id": TEXT, "cluster": TEXT})
_NEWEST = """
    SELECT item_id, max(time) AS time, arg_max(description, (time, description)) AS description FROM items GROUP BY ALL
"""
_DESCRIBE = f"""
    SELECT item_id, time, json_object('type', type, {", ".join(f"'{f}', fields->'{f}'" for f in _COMPARED)})::TEXT
        AS description
    FROM items WHERE type IN ('product', 'business')
"""


def describe(store: Store, key: str) -> pa.Table:
    """The fields that matching compares, for each item in one file."""
    batches = read_batches(store, key, _BATCH_ROWS)
    return concat((query(_NEWEST, items=query(_DESCRIBE, items=pa.table(batch))) for batch in batches), _DESCRIBED)


def key_items(_: int, items: pa.Table) -> Tables:
    """Gives each distinct item its blocking keys. The input is partitioned by item_id."""
    distinct = query(_NEWEST, items=items)
    keys = [blocking_keys(orjson.loads(text)) for text in distinct["description"].to_pylist()]
    with_keys = distinct.append_column("keys", pa.array(keys, pa.list_(TEXT)))
    keyed = query("SELECT unnest(keys) AS key, item_id, description FROM items", items=with_keys)
    return {"distinct": distinct, "keyed": keyed.cast(_KEYED)}


def match_blocks(_: int, keyed: pa.Table) -> Tables:
    """Matches the items within each block, partitioned by key. A match is named after its members."""
    sql = f"""
        FROM keyed SEMI JOIN (
            SELECT key FROM keyed GROUP BY key
            HAVING count(*) > 1 AND (count(DISTINCT description) <= {_MAX_BLOCK} OR contains(key, ':#'))
        ) USING (key) ORDER BY key, item_id
    """
    matches = {tuple(members) for members in _linked(query(sql, keyed=keyed), "key")}
    rows = [{"match": short_hash(m), "item_id": member, "cluster": m[0]} for m in matches for member in m]
    return {"matches": pa.Table.from_pylist(rows, _MATCHES)}


def spread(over: str, _: int, matches: pa.Table) -> Tables:
    """One step of connected components: rows that share `over` (item_id and match in turn) take the least cluster."""
    sql = f'SELECT match, item_id, min(cluster) OVER (PARTITION BY "{over}") AS cluster, cluster AS was FROM matches'
    moved = query(sql, matches=matches)
    return {"matches": moved.select(_MATCHES.names), "moved": query("FROM m WHERE cluster < was LIMIT 1", m=moved)}


def cluster_items(_: int, items: pa.Table, matches: pa.Table) -> Tables:
    """Joins each matched item to its cluster. The input is partitioned by item_id."""
    sql = "SELECT min(cluster) AS cluster, item_id, description FROM items JOIN matches USING (item_id) GROUP BY ALL"
    return {"clustered": query(sql, items=items, matches=matches)}


def group_clusters(_: int, clustered: pa.Table) -> Tables:
    """Splits each cluster into groups, partitioned by cluster. An item that is alone gets no row."""
    groups = _linked(query("FROM clustered ORDER BY cluster, item_id", clustered=clustered), "cluster")
    rows = [{"item_id": member, "group_id": members[0]} for members in groups for member in members]
    return {"groups": pa.Table.from_pylist(rows, GROUPS)}


def write_groups(store: Store, key: str, groups: pa.Table) -> TableFile:
    """Writes one file of the groups table."""
    write_table(store, key, groups)
    return TableFile("groups", key, len(groups))


def _linked(table: pa.Table, column: str) -> Iterator[list[str]]:
    """The groups of two or more within each run of rows that agree in `column`."""
    rows = (row for batch in table.to_batches(_BATCH_ROWS) for row in batch.to_pylist())
    for _, run in groupby(rows, lambda row: row[column]):
        block, groups = list(run), dict[int, list[str]]()
        for row, number in zip(block, link([orjson.loads(row["description"]) for row in block]), strict=True):
            groups.setdefault(number, []).append(row["item_id"])
        yield from (members for members in groups.values() if len(members) > 1)
