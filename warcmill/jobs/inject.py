"""inject: seeds into the CrawlDB."""

from collections.abc import Iterable, Sequence
from functools import partial
from itertools import chain, islice

from warcmill.crawldb.inject.seed_sources import Staged, is_on_s3, lists_on_s3, prepare, seeds_from, stage_list
from warcmill.crawldb.pins import pinned
from warcmill.errors import UsageError
from warcmill.jobs.driver import Driver, Report
from warcmill.jobs.tables import add_urls
from warcmill.parse.seeds import BadSeed, Seed
from warcmill.storage import Store

_NO_SEED = "None of the input is a seed. Give URLs such as https://example.com/, or files that list them."


def inject(driver: Driver, words: Sequence[str]) -> Report:
    """Adds the seeds that the words stand for: URLs, or lists of them."""
    settings = driver.crawl.settings
    # All words are looked at first, so that a misspelt one is refused before a long list is read.
    sources = [seeds_from(word, settings) for word in words if not is_on_s3(word)]
    lists = [stored for word in words if is_on_s3(word) for stored in lists_on_s3(word, settings)]
    return inject_seeds(driver, chain.from_iterable(sources), lists)


def inject_seeds(driver: Driver, lines: Iterable[Seed | BadSeed], lists: Sequence[tuple[Store, str]] = ()) -> Report:
    """Adds seeds, and reports the bad ones. The driver reads `lines`, and a task reads each of the `lists`."""
    crawl, watcher, own = driver.crawl, driver.watcher, Staged()
    driver.start("inject")
    seeds = own.good_seeds(lines, watcher.bad_seed)
    first = list(islice(seeds, 1))
    if not first and not lists:
        raise UsageError(_NO_SEED)
    crawl.save_settings()
    with pinned(crawl.store) as pin:
        own.write(crawl.store, pin.folder, chain(first, seeds))
        staged = [own, *_stage_lists(driver, pin.folder, lists)]
        if not (keys := [key for one in staged for key in one.keys]):
            raise UsageError(_NO_SEED)
        report = {"seeds": sum(one.seeds for one in staged), "bad_lines": sum(one.bad_lines for one in staged)}
        report |= {"excluded": 0, "new_urls": 0}
        files = []
        for own_files, excluded, examples in driver.engine.map("prepare seeds", partial(prepare, crawl), keys):
            files += own_files
            report["excluded"] += excluded
            for url, rule in examples:
                watcher.warning(f"The seed {url} is kept out by {rule}")
        add_urls(driver, pin, "inject", report, files)
    return driver.finish("inject", report)


def _stage_lists(driver: Driver, folder: str, lists: Sequence[tuple[Store, str]]) -> list[Staged]:
    results = driver.engine.map("read seeds", partial(stage_list, driver.crawl.store, folder), lists) if lists else []
    for staged, shown in results:
        for seed in shown:
            driver.watcher.bad_seed(seed)
        if more := staged.bad_lines - len(shown):
            driver.watcher.warning(f"{shown[0].file}: {more:,} more bad lines")
    return [staged for staged, _ in results]
