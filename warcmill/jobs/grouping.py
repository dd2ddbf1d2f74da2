"""The part of extract that gives one group to the items that are the same thing.

Three of its steps run Python: for each item, each block and each cluster. Their results are kept with a digest of the
items that went in, so the next extract repeats them only where an item is new or has changed.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial

import pyarrow as pa

from warcmill.crawldb.parquet import read_table, write_table
from warcmill.crawldb.pins import pinned
from warcmill.crawldb.query import query
from warcmill.crawldb.segments import TableFile
from warcmill.items import groups
from warcmill.items.state import FOLDER, Extracted
from warcmill.jobs.driver import Driver
from warcmill.spark.datasets import ROW_BYTES, Convert, Dataset, Part, whole_groups
from warcmill.spark.sql import Sql, open_sql
from warcmill.storage import Store

_TABLES = ("keys", "matches", "clusters", "groups")
_KEYS_OF_AN_ITEM = 20
_MAX_SPREADS = 8
# Of different descriptions. Words that more share tell nothing, though an identifier (a key with #) still does.
_MAX_BLOCK = 200
_IS_BLOCK = f"count(*) > 1 AND (count(DISTINCT description) <= {_MAX_BLOCK} OR contains(key, ':#'))"

_HASHED = "SELECT item_id, description, (md5_number(item_id || description) >> 65)::BIGINT AS item_hash FROM rows"
_KEYED = "SELECT key, item_id, description, item_hash FROM keys JOIN items USING (item_id) WHERE key IS NOT NULL"
# One step of connected components: rows that share a column, item_id and match in turn, take the least cluster.
_SPREAD = """
    SELECT match, item_id, lowest AS cluster, lowest < cluster AS moved
    FROM (SELECT match, item_id, cluster, min(cluster) OVER (PARTITION BY {}) AS lowest FROM matches)
"""
_CLUSTERED = """
    SELECT cluster, item_id, description, item_hash
    FROM items JOIN (SELECT item_id, min(cluster) AS cluster FROM matches GROUP BY item_id) c USING (item_id)
"""


def regrouped(driver: Driver, state: Extracted) -> Extracted:
    """`state` with the groups of all its items."""
    store, task_rows = driver.crawl.store, driver.crawl.settings.crawldb.bucket_rows
    with pinned(store) as pin, open_sql(store, pin.folder, task_rows, driver.engine) as sql:
        rows = sum(file.rows for file in state.files("items")) * _KEYS_OF_AN_ITEM
        written = sql.start("extract: groups", rows, partial(_group, state, pin.name))
    return replace(state, tables=[file for file in state.tables if file.table not in _TABLES] + written)


def _group(state: Extracted, name: str, sql: Sql) -> list[TableFile]:
    return _Grouping(sql, state, name).run()


@dataclass
class _Grouping:
    sql: Sql
    state: Extracted
    name: str  # of its new files
    written: list[TableFile] = field(default_factory=list)

    def run(self) -> list[TableFile]:
        sql = self.sql
        described = Dataset(groups.DESCRIBED, _parts(partial(groups.describe, sql.store), self.state.files("items")))
        items = sql.select("extract: items", groups.NEWEST, items=described).map_sql(_HASHED)
        keys = self._for_each("item_id", "keys", groups.key_items, items)
        keyed = sql.select("extract: blocks", _KEYED, keys=keys, items=items)
        matches = self._for_each("key", "matches", groups.match_blocks, keyed, _IS_BLOCK)
        clustered = sql.select("extract: members", _CLUSTERED, items=items, matches=self._connected(matches))
        clusters = self._for_each("cluster", "clusters", groups.group_clusters, clustered)
        self._write("groups", clusters.map_sql("SELECT item_id, group_id FROM rows WHERE item_id IS NOT NULL"))
        return self.written

    def _for_each(self, column: str, table: str, work: Convert, items: Dataset, having: str = "true") -> Dataset:
        """What `work` gives for each set of items that agree in `column`. It is stored as `table`, and reused."""
        sql, name = self.sql, f"extract: {table}"
        text = f"SELECT {column}, bit_xor(item_hash) AS digest FROM items GROUP BY {column} HAVING {having}"
        wanted = sql.select(name, text, items=items)
        kept: list[Part] = []
        if files := self.state.files(table):
            schema = read_table(sql.store, files[0].key).schema
            stored = Dataset(schema, _parts(partial(read_table, sql.store), files))
            text = f"SELECT {', '.join(schema.names)} FROM stored SEMI JOIN wanted USING ({column}, digest)"
            kept += sql.select(name, text, stored=stored, wanted=wanted).parts
            text = f"SELECT {column}, digest FROM wanted ANTI JOIN stored USING ({column}, digest)"
            wanted = sql.select(name, text, wanted=wanted, stored=stored)
        by = list(dict.fromkeys([column, "item_id"]))
        text = f"SELECT {', '.join(by)}, description, digest FROM items JOIN wanted USING ({column})"
        new = sql.select(name, text, by=by, then=partial(_with_digests, column, work), items=items, wanted=wanted)
        results = Dataset(new.schema, [*kept, *new.parts])
        self._write(table, results)
        return results

    def _connected(self, matches: Dataset) -> Dataset:
        text = "SELECT DISTINCT match, item_id, cluster FROM matches WHERE match IS NOT NULL"
        matches = self.sql.select("extract: connect", text, matches=matches)
        for over in ("item_id", "match") * _MAX_SPREADS:
            matches = self.sql.select("extract: connect", _SPREAD.format(over), matches=matches)
            if not any(self.sql.map("extract: connect", _has_moved, matches.parts)):
                break
        return matches

    def _write(self, table: str, rows: Dataset) -> None:
        keys = (f"{FOLDER}/{table}/{self.name}-{number:05d}.parquet" for number in range(len(rows.parts)))
        files = list(zip(keys, rows.parts, strict=True))
        self.written += self.sql.map("extract: write", partial(_write, self.sql.store, table), files)


def _parts(read: Callable[[str], pa.Table], files: list[TableFile]) -> list[Part]:
    return [Part(partial(read, file.key), file.rows, file.rows * ROW_BYTES) for file in files]


def _with_digests(column: str, work: Convert, tables: Iterator[pa.Table]) -> Iterator[pa.Table]:
    """Where `work` gives nothing, a row of nulls records that."""
    text = f"FROM (SELECT DISTINCT {column}, digest FROM items) LEFT JOIN results USING ({column})"
    return (query(text, items=items, results=work(items)) for items in whole_groups(column, tables))


def _has_moved(part: Part) -> bool:
    return bool(part.load()["moved"].to_numpy().any())


def _write(store: Store, table: str, file: tuple[str, Part]) -> TableFile:
    key, part = file
    write_table(store, key, rows := part.load())
    return TableFile(table, key, len(rows))
