"""index: adds the finished segments to their collections' CDXJ and columnar indexes."""

from collections import Counter
from collections.abc import Sequence
from functools import partial

from warcmill.archive.index.state import IndexState, unindexed
from warcmill.archive.layout import zipnum_key
from warcmill.crawldb.pins import pinned
from warcmill.jobs.driver import Driver, Report, check_held, only_job
from warcmill.jobs.index.captures import index_share, shares
from warcmill.jobs.index.shards import ShardPlan, firsts_of, load_shards, plan_shards, publish, route, write_shard
from warcmill.storage.damage import MissingFile
from warcmill.storage.lease import Lease


def index(driver: Driver) -> Report:
    """Indexes the finished segments. `captures` counts this run's; `unfinished` segments await fetch or parse."""
    store = driver.crawl.store
    driver.start("index")
    counts = Counter(captures=0, shards_written=0, shards_kept=0)
    with only_job(driver, "index") as lease:
        ready, unfinished = unindexed(store)
        for collection, names in ready.items():
            state = IndexState.load(store, collection)
            if state.indexed and not store.exists(zipnum_key(collection)):  # starting anew would drop all its lines
                raise MissingFile.at(store, zipnum_key(collection), "is missing")
            for batch in filter(None, (state.adding, [name for name in names if name not in state.adding])):
                IndexState(state.indexed, batch).save(store, collection)
                counts.update(_add(driver, lease, collection, batch))
                state = IndexState(state.indexed + batch)
                state.save(store, collection)
    segments = sorted(name for names in ready.values() for name in names)
    report = {"collections": sorted(ready), "segments": segments, "unfinished": unfinished}
    return driver.finish("index", report | counts)


def _add(driver: Driver, lease: Lease, collection: str, segments: Sequence[str]) -> dict[str, int]:
    store = driver.crawl.store
    old = load_shards(store, collection)
    with pinned(store) as pin:
        work = partial(index_share, store, collection, pin.folder, firsts_of(old))
        runs = driver.engine.map("index: captures", work, list(shares(store, segments)))
        plans = plan_shards(old, runs)
        items: list[str | ShardPlan] = [*(run.key for run in runs), *plans] if plans else []
        split = partial(route, store, [(plan.first, plan.end) for plan in plans])
        combine = partial(write_shard, store, collection)
        written = list(driver.engine.shuffle("index: shards", items, split, combine, len(plans)).values())
        store.delete(run.key for run in runs)
    replaced = {position for run in runs for position in run.shards}
    kept = [blocks for position, blocks in enumerate(old) if blocks and position not in replaced]
    check_held(lease)
    blocks = sorted(block for blocks in kept + written for block in blocks)
    publish(store, collection, blocks, [key for run in runs for key in run.tables])
    return {"captures": sum(run.captures for run in runs), "shards_written": len(written), "shards_kept": len(kept)}
