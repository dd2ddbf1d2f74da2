"""The tables that extract writes. crawldb/README.md gives the columns' meanings."""

from enum import StrEnum

import pyarrow as pa

from warcmill.crawldb.schemas import TEXT, TIME


class Result(StrEnum):
    """What a fetch tells about its page."""

    READ = "read"
    SAME = "same"  # as at the last capture
    GONE = "gone"
    MOVED = "moved"
    FAILED = "failed"  # nothing: the page may well be as it was
    UNUSABLE = "unusable"  # there is a new capture, and it cannot be read


PRICE = pa.decimal128(18, 6)

ITEMS = pa.schema(
    {
        "url": TEXT,
        "host": TEXT,
        "time": TIME,
        "position": pa.int32(),
        "role": TEXT,
        "item_id": TEXT,
        "type": TEXT,
        "name": TEXT,
        "price": PRICE,
        "currency": TEXT,
        "sku": TEXT,
        "availability": TEXT,
        "link": TEXT,
        "fields": TEXT,
        "methods": TEXT,
        "signals": TEXT,
        "capture_file": TEXT,
        "capture_offset": pa.int64(),
        "capture_length": pa.int32(),
    }
)

VISITS = pa.schema(
    {
        "url": TEXT,
        "host": TEXT,
        "site": TEXT,
        "time": TIME,
        "is_page": pa.bool_(),  # and no sitemap or feed
        "result": TEXT,
        "reason": TEXT,
        "redirect_to": TEXT,
        "title": TEXT,
        "lines": TEXT,
        "skeleton": pa.binary(),
        "broken_rules": pa.list_(TEXT),
        "links": TEXT,
    }
)

GROUPS = pa.schema({"item_id": TEXT, "group_id": TEXT})

TABLES = {"items": ITEMS, "visits": VISITS, "groups": GROUPS}
