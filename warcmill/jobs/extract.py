"""extract: the items of every capture that has not been read with the present rules."""

from collections import Counter
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from functools import partial

from warcmill.crawldb.segments import TableFile
from warcmill.items.recipe import Recipe
from warcmill.items.state import Extracted, collect_garbage, waiting_segments
from warcmill.items.task import EXAMPLES, MIN_ROWS_ALONE, Done, extract_share, shares
from warcmill.jobs.driver import MAX_WAIT, Driver, Report, check_held, only_job
from warcmill.jobs.grouping import regrouped
from warcmill.spark.engine import Engine

_FEW_ITEMS = 2000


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
        with _engine_for(driver, outcomes, MIN_ROWS_ALONE) as engine:
            done = engine.map("extract", work, list(shares(outcomes, engine.slots))) if outcomes else []
        new = old
        if ready or base is not old:
            added = [file for task in done for file in task.tables if file.rows]
            new = replace(base, version=old.version + 1, segments=[*base.segments, *ready], tables=base.tables + added)
            if new.files("items") != base.files("items"):
                with _engine_for(driver, new.files("items"), _FEW_ITEMS) as engine:
                    new = regrouped(replace(driver, engine=engine), new)
            check_held(lease)
            new.commit(store)
        check_held(lease)
        # Somebody may still be reading the version before, so its files stay until the next run.
        collect_garbage(store, old, new)
    report = {"segments": list(ready), "unfinished": unfinished, "redone": bool(old.version) and base is not old}
    return driver.finish(
        "extract", report | _totals(done) | {"total_items": sum(file.rows for file in new.files("items"))}
    )


def _engine_for(driver: Driver, files: Sequence[TableFile], few_rows: int) -> AbstractContextManager[Engine]:
    return driver.engine.for_small_job() if sum(file.rows for file in files) <= few_rows else nullcontext(driver.engine)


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
