"""extract: the items of every capture that has not been read with the present rules."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from warcmill.crawldb.pins import pinned
from warcmill.crawldb.segments import TableFile
from warcmill.items import groups
from warcmill.items.recipe import Recipe
from warcmill.items.state import FOLDER, Extracted, collect_garbage, waiting_segments
from warcmill.items.task import EXAMPLES, Done, extract_share, shares
from warcmill.jobs.driver import MAX_WAIT, Driver, Report, check_held, only_job
from warcmill.spark.dataflow import By, Dataflow, Part, Source, rows_in
from warcmill.storage import Store

_KEYS_OF_AN_ITEM = 20
_MAX_SPREADS = 8


def extract(driver: Driver, *, max_wait: float = MAX_WAIT) -> Report:
    """Extracts the new captures' items. `pages` and `items` count this run; `unfinished` segments await fetch."""
    crawl, store = driver.crawl, driver.crawl.store
    driver.start("extract")
    with only_job(driver, "extract", max_wait) as lease:
        recipe, old = Recipe.of(crawl), Extracted.newest(store)
        fresh = Extracted(old.version, rules=recipe.rules_hash(), code=recipe.code_hash())
        base = old if (old.rules, old.code) == (fresh.rules, fresh.code) else fresh
        ready, unfinished = waiting_segments(store, base.segments)
        outcomes = [file for files in ready.values() for file in files]
        work = partial(extract_share, store, recipe, base.rules + base.code, crawl.settings.extract.timeout)
        done = driver.engine.map("extract", work, list(shares(outcomes, driver.engine.slots))) if outcomes else []
        new = old
        if ready or base is not old:
            added = [file for task in done for file in task.tables if file.rows]
            new = replace(base, version=old.version + 1, segments=[*base.segments, *ready], tables=base.tables + added)
            if new.files("items") != base.files("items"):
                new = _regrouped(driver, new)
            check_held(lease)
            new.commit(store)
        check_held(lease)
        # Somebody may still be reading the version before, so its files stay until the next run.
        collect_garbage(store, old, new)
    report = {"segments": list(ready), "unfinished": unfinished, "redone": bool(old.version) and base is not old}
    return driver.finish(
        "extract", report | _totals(done) | {"total_items": sum(file.rows for file in new.files("items"))}
    )


def _totals(done: Sequence[Done]) -> Report:
    types, broken = Counter[str](), Counter[str]()
    for task in done:
        types.update(task.types)
        broken.update(task.broken_rules)
    return {
        "pages": sum(task.pages for task in done),
        "items": types.total(),
        "types": dict(types.most_common()),
        "broken_rules": dict(broken.most_common()),
        "unusable": sum(task.unusable for task in done),
        "examples": [example for task in done for example in task.examples][:EXAMPLES],
    }


def _regrouped(driver: Driver, state: Extracted) -> Extracted:
    store, files = driver.crawl.store, state.files("items")
    keys = sum(file.rows for file in files) * _KEYS_OF_AN_ITEM
    with pinned(store) as pin:
        flow = Dataflow(store, pin.folder, math.ceil(keys / driver.crawl.settings.crawldb.bucket_rows), driver.engine)
        sources = [partial(groups.describe, store, file.key) for file in files]
        written = flow.start("extract: groups", partial(_group, sources, f"{FOLDER}/groups/{pin.name}"))
    return replace(state, tables=[file for file in state.tables if file.table != "groups"] + written)


def _group(sources: Sequence[Source], prefix: str, flow: Dataflow) -> list[TableFile]:
    items = flow.step("extract: keys", groups.key_items, items=By("item_id", sources))
    matches = flow.step("extract: blocks", groups.match_blocks, keyed=By("key", items["keyed"]))["matches"]
    for over in ("item_id", "match") * _MAX_SPREADS:
        step = flow.step("extract: clusters", partial(groups.spread, over), matches=By(over, matches))
        matches = step["matches"]
        if not rows_in(step["moved"]):
            break
    clustered = flow.step(
        "extract: members", groups.cluster_items, items=By("item_id", items["distinct"]), matches=By("item_id", matches)
    )
    parts = flow.step("extract: groups", groups.group_clusters, clustered=By("cluster", clustered["clustered"]))
    return flow.map("extract: write", partial(_write, flow.store, prefix), [p for p in parts["groups"] if p.rows])


def _write(store: Store, prefix: str, part: Part) -> TableFile:
    return groups.write_groups(store, f"{prefix}-{part.partition:05d}.parquet", part())
