"""The `items` view: the stored items, with their groups and with what later visits say of them."""

import duckdb
import pyarrow as pa
import pyarrow.dataset as ds

from warcmill.crawldb.parquet import as_duckdb_reads
from warcmill.crawldb.schemas import TEXT, TIME
from warcmill.items.state import Extracted
from warcmill.items.tables import ITEMS, TABLES
from warcmill.storage import Store

VIEW = pa.schema([*ITEMS, ("group_id", TEXT), ("last_seen", TIME), ("latest", pa.bool_())])

# A capture holds until the next visit that tells something new.
_STARTS = "max(time) FILTER (result != 'same') OVER"
_SPANS = f"""
    url, time AS seen, {_STARTS} (PARTITION BY url ORDER BY time) AS start, {_STARTS} (PARTITION BY url) AS newest
"""


def dataset(store: Store, state: Extracted, table: str) -> ds.Dataset:
    """Open one of extract's tables."""
    filesystem, root = store.arrow_filesystem()
    paths = [f"{root}/{file.key}" for file in state.files(table)]
    return ds.FileSystemDataset.from_paths(paths, as_duckdb_reads(TABLES[table]), ds.ParquetFileFormat(), filesystem)


def create_view(connection: duckdb.DuckDBPyConnection, store: Store) -> None:
    """Create the view `items`. It is built from relations, so its parts need no names that users would see."""
    state = Extracted.newest(store)
    items, visits, groups = (connection.from_arrow(dataset(store, state, t)) for t in ("items", "visits", "groups"))
    spans = visits.filter("result != 'failed'").project(_SPANS)
    spans = spans.aggregate(
        "url, start AS time, max(seen) AS last_seen, bool_or(start = newest) AS latest", "url, start"
    )
    joined = items.join(spans, "url, time").join(groups, "item_id", "left")
    columns = ", ".join(f'"{name}"' for name in ITEMS.names)
    joined.project(f"{columns}, coalesce(group_id, item_id) AS group_id, last_seen, latest").create_view("items")


def on_hosts(parameter: str) -> str:
    """Return SQL that tests whether `host` is in the list `parameter`, or is a subdomain of one in it."""
    parents = "[array_to_string(string_split(host, '.')[n:], '.') for n in range(1, len(string_split(host, '.')) + 1)]"
    return f"(len({parameter}) > 0 AND list_has_any({parents}, {parameter}::TEXT[]))"
