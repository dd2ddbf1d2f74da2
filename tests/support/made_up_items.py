"""Files of items that no page was read for, which is all that grouping needs."""

import json
import uuid
from dataclasses import replace

import pyarrow as pa

from warcmill.crawldb.parquet import read_table, write_table
from warcmill.crawldb.segments import TableFile
from warcmill.items.tables import ITEMS


def products(models, shops):
    """Each model's name in each shop, by item_id."""
    return {f"{shop}/{model}": f"Brand{model} Kettle KX-{model}0{model}" for model in models for shop in shops}


def with_items(store, state, names):
    """`state` with one more file, whose items are newer than all before."""
    same = {"type": "product", "time": len(state.files("items"))}
    rows = [{"item_id": item_id, "fields": json.dumps({"name": name})} | same for item_id, name in names.items()]
    write_table(store, key := f"items/items/{uuid.uuid4().hex}.parquet", pa.Table.from_pylist(rows, ITEMS))
    return replace(state, tables=[*state.tables, TableFile("items", key, len(rows))])


def groups_in(store, state):
    rows = [row for file in state.files("groups") for row in read_table(store, file.key).to_pylist()]
    return sorted((row["item_id"], row["group_id"]) for row in rows)
