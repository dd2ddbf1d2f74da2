"""Seeds as sightings: staged as they were read, then normalised and judged by the tasks."""

import json
from collections.abc import Sequence

import pyarrow as pa

from warcmill.config import url_policy
from warcmill.crawldb.crawl import Crawl
from warcmill.crawldb.parquet import conform, unpack
from warcmill.crawldb.schemas import SCOPE, SIGHTINGS, TEXT
from warcmill.crawldb.segments import TableFile
from warcmill.crawldb.update import sightings
from warcmill.crawldb.update.ranges import write_changes
from warcmill.parse.seeds import Seed

SEED_SCORE = 1.0
_LONGEST_INTERVAL = 3650 * 86_400
_EXAMPLES = 20


def seed_table(seeds: Sequence[Seed], now: int) -> pa.Table:
    columns = {
        "url": [seed.url for seed in seeds],
        "least_score": [SEED_SCORE if seed.score is None else seed.score for seed in seeds],
        "interval": [seed.interval and min(seed.interval, _LONGEST_INTERVAL) for seed in seeds],
        "fixed_interval": [seed.fixed_interval or None for seed in seeds],
        "guessed_scheme": [seed.bare or None for seed in seeds],
        "metadata": [json.dumps(seed.metadata) if seed.metadata else None for seed in seeds],
    }
    constants = {"depth": 0, "chain": 0, "tunnel": 0, "time": now}
    return pa.table(columns | {name: pa.repeat(value, len(seeds)) for name, value in constants.items()})


def prepare(crawl: Crawl, staged_key: str) -> tuple[list[TableFile], int, list[tuple[str, str]]]:
    """The change files of one staged chunk, how many of its seeds a rule keeps out, and some of those with the rule."""
    seeds = unpack(crawl.store.read(staged_key))
    urls = list(map(url_policy.normaliser(crawl.settings).normalise, seeds["url"].to_pylist()))
    verdicts = list(map(crawl.url_rules().check, urls))
    seeds = seeds.drop_columns("url").append_column("url", pa.array(urls, TEXT))
    seeds = seeds.append_column("excluded_by", pa.array(verdicts, TEXT))
    seeds = conform(sightings.with_host_columns(seeds), SIGHTINGS.schema)
    files = [
        write_changes(crawl.store, f"{staged_key}.{spec.name}", spec, table)
        for spec, table in ((SIGHTINGS, seeds), (SCOPE, sightings.scope_of(seeds)))
    ]
    excluded = [(url, rule) for url, rule in zip(urls, verdicts, strict=True) if rule]
    return files, len(excluded), excluded[:_EXAMPLES]
