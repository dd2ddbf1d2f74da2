"""inject: seeds into the CrawlDB."""

import time
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, islice

from warcmill.crawldb.inject.seed_sources import prepare, seed_table, seeds_from
from warcmill.crawldb.parquet import pack
from warcmill.crawldb.pins import pinned
from warcmill.errors import UsageError
from warcmill.jobs.driver import Driver, Report
from warcmill.jobs.tables import add_urls
from warcmill.parse.seeds import BadSeed, Seed

_CHUNK = 200_000


def inject(driver: Driver, words: Sequence[str]) -> Report:
    """Adds the seeds that the words stand for: URLs, or lists of them."""
    # All words are looked at first, so that a misspelt one is refused before a long list is read.
    sources = [seeds_from(word, driver.crawl.settings) for word in words]
    return inject_seeds(driver, chain.from_iterable(sources))


def inject_seeds(driver: Driver, lines: Iterable[Seed | BadSeed]) -> Report:
    """Adds seeds that have been parsed, and reports the bad ones."""
    crawl, watcher = driver.crawl, driver.watcher
    driver.start("inject")
    report = {"seeds": 0, "bad_lines": 0, "excluded": 0, "new_urls": 0}
    seeds = _good_seeds(driver, lines, report)
    chunk = list(islice(seeds, _CHUNK))
    if not chunk:
        raise UsageError(
            "None of the input is a seed. Give URLs such as https://example.com/, or files that list them."
        )
    crawl.save_settings()
    with pinned(crawl.store) as pin:
        staged: list[str] = []
        while chunk:
            staged.append(f"{pin.folder}/seeds-{len(staged):05d}")
            crawl.store.write(staged[-1], pack(seed_table(chunk, int(time.time() * 1000))), durable=False)
            chunk = list(islice(seeds, _CHUNK))
        files = []
        for own_files, excluded, examples in driver.engine.map("prepare seeds", partial(prepare, crawl), staged):
            files += own_files
            report["excluded"] += excluded
            for url, rule in examples:
                watcher.warning(f"The seed {url} is kept out by {rule}")
        add_urls(driver, pin, "inject", report, files)
    return driver.finish("inject", report)


def _good_seeds(driver: Driver, lines: Iterable[Seed | BadSeed], report: dict[str, int]) -> Iterator[Seed]:
    for seed in lines:
        if isinstance(seed, BadSeed):
            report["bad_lines"] += 1
            driver.watcher.bad_seed(seed)
        else:
            report["seeds"] += 1
            yield seed
