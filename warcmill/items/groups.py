"""The steps that give one group to the items that are the same thing.

Items are matched within blocks that share a key. Matches join into clusters, and since a vague title can bridge two
models, each cluster is then matched again as a whole.
"""

from collections.abc import Iterator
from itertools import groupby

import orjson
import pyarrow as pa

from warcmill.crawldb.parquet import concat, read_batches
from warcmill.crawldb.query import query
from warcmill.crawldb.schemas import TEXT
from warcmill.items.matching import blocking_keys, link
from warcmill.items.recipe import short_hash
from warcmill.items.tables import GROUPS
from warcmill.storage import Store

_BATCH_ROWS = 20_000
_COMPARED = "name", "brand", "gtin", "mpn", "telephone"
DESCRIBED = pa.schema({"item_id": TEXT, "time": pa.int64(), "description": TEXT})
_MATCHES = pa.schema({"key": TEXT, "match": TEXT, "item_id": TEXT, "cluster": TEXT})
NEWEST = """
    SELECT item_id, max(time) AS time, max_by(description, (time, description)) AS description
    FROM items GROUP BY item_id
"""
_DESCRIBE = f"""
    SELECT item_id, time, json_object('type', type, {", ".join(f"'{f}', fields->'{f}'" for f in _COMPARED)})::TEXT
        AS description
    FROM items WHERE type IN ('product', 'business')
"""


def describe(store: Store, key: str) -> pa.Table:
    """The fields that matching compares, for each item in one file."""
    batches = read_batches(store, key, _BATCH_ROWS)
    return concat((query(NEWEST, items=query(_DESCRIBE, items=pa.table(batch))) for batch in batches), DESCRIBED)


def key_items(items: pa.Table) -> pa.Table:
    """A row for each blocking `key` of each `item_id`."""
    keys = [blocking_keys(orjson.loads(text)) for text in items["description"].to_pylist()]
    with_keys = items.append_column("keys", pa.array(keys, pa.list_(TEXT)))
    return query("SELECT item_id, unnest(keys) AS key FROM items", items=with_keys)


def match_blocks(blocks: pa.Table) -> pa.Table:
    """Matches the items of whole blocks, sorted by key and item_id. A match is named after its members."""
    rows = [
        {"key": key, "match": match, "item_id": member, "cluster": members[0]}
        for key, members in _linked(blocks, "key")
        for match in [short_hash(tuple(members))]
        for member in members
    ]
    return pa.Table.from_pylist(rows, _MATCHES)


def group_clusters(clustered: pa.Table) -> pa.Table:
    """Splits whole clusters, sorted by cluster and item_id, into groups. An item that is alone gets no row."""
    rows = [
        {"cluster": cluster, "item_id": member, "group_id": members[0]}
        for cluster, members in _linked(clustered, "cluster")
        for member in members
    ]
    return pa.Table.from_pylist(rows, pa.schema([("cluster", TEXT), *GROUPS]))


def _linked(table: pa.Table, column: str) -> Iterator[tuple[str, list[str]]]:
    """The groups of two or more within each run of rows that agree in `column`, with its value."""
    rows = (row for batch in table.to_batches(_BATCH_ROWS) for row in batch.to_pylist())
    for value, run in groupby(rows, lambda row: row[column]):
        block, groups = list(run), dict[int, list[str]]()
        for row, number in zip(block, link([orjson.loads(row["description"]) for row in block]), strict=True):
            groups.setdefault(number, []).append(row["item_id"])
        yield from ((value, members) for members in groups.values() if len(members) > 1)
