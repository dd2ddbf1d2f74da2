"""What rank changes in the CrawlDB."""

from collections.abc import Mapping

import pyarrow as pa

from warcmill.config.settings import Settings
from warcmill.crawldb.query import query
from warcmill.crawldb.schemas import URLS, TableSpec
from warcmill.crawldb.update.merges import MergeRule

RANKS = TableSpec("ranks", URLS.key, pa.schema(map(URLS.schema.field, (*URLS.key, "rank"))))


def _apply_ranks(_: Settings, old: pa.Table, changes: Mapping[str, pa.Table]) -> pa.Table:
    return query("SELECT old.* REPLACE (ranks.rank AS rank) FROM old LEFT JOIN ranks USING (url)", old=old, **changes)


RULES = {URLS.name: MergeRule(_apply_ranks, (RANKS,))}
