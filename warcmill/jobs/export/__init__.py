"""export: the CrawlDB's pages as a corpus of text, with a data card."""

import logging
import math
from collections import Counter
from collections.abc import Sequence
from functools import partial

from warcmill.crawldb import optouts
from warcmill.crawldb.buckets import Bucket
from warcmill.crawldb.crawl import write_json
from warcmill.crawldb.pins import pinned
from warcmill.jobs.dedup import find_repeated_texts
from warcmill.jobs.driver import Driver, Report
from warcmill.jobs.export.card import as_markdown, make_card
from warcmill.jobs.export.documents import Counts, Export, StagedPart
from warcmill.jobs.export.selection import Selection
from warcmill.jobs.output import Output
from warcmill.parse.main_text import check_thorough
from warcmill.spark.dataflow import Dataflow
from warcmill.spark.engine import Engine

log = logging.getLogger(__name__)

_PART_PAGES = 20_000


def export(driver: Driver, output: Output, selection: Selection, *, overwrite: bool = False) -> Report:
    """Writes the selected pages to `output`, and returns the data card."""
    crawl = driver.crawl
    if selection.text == "thorough":
        check_thorough()
    output.claim(overwrite=overwrite)
    driver.start("export")
    with pinned(crawl.store) as pin:
        head = driver.read(pin)
        parts = max(driver.engine.slots, min(head.pages, head.rows("urls")) // _PART_PAGES)
        work = Export(crawl, selection, output, optouts.hosts(crawl.store), parts)
        buckets = head.tables["urls"]
        if selection.duplicates:
            results = list(driver.engine.shuffle("export", buckets, work.choose, work.write, parts).values())
        else:
            results = _write_distinct(driver.engine, work, buckets, pin.folder)
    counts: Counts = Counter()
    for result in results:
        counts.update(result)
    card = make_card(work, head.version, counts)
    write_json(output.store, "card.json", card)
    output.store.write("README.md", as_markdown(card).encode())
    output.complete()
    log.info("export finished")
    return {"output": output.store.location, **card}


def _write_distinct(engine: Engine, work: Export, buckets: Sequence[Bucket], folder: str) -> list[Counts]:
    """dedup compares whole pages, so it keeps an article that comes again under other menus. This compares texts."""
    store, task_rows = work.crawl.store, work.crawl.settings.crawldb.bucket_rows
    sizes = engine.shuffle("export", buckets, work.choose, partial(work.stage, folder), work.parts)
    results = [counts for _, counts in sizes.values()]
    if parts := [StagedPart(store, folder, number) for number, (size, _) in sizes.items() if size]:
        flow = Dataflow(store, folder, math.ceil(sum(size for size, _ in sizes.values()) / task_rows), engine)
        texts = [part.signatures for part in parts]
        repeated = flow.start("export: compare", partial(find_repeated_texts, texts, task_rows))
        tasks: list[tuple[StagedPart, Sequence[int]]] = [(part, repeated.get(part.part, ())) for part in parts]
        results += engine.map("export: write", work.publish_staged, tasks)
    # The staged parts are as large as the corpus, and so are not left for the garbage collector.
    store.delete(entry.key for entry in store.list(folder))
    return results
