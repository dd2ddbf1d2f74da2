"""import: other tools' WARC, ARC and WACZ files as a segment of the crawl, which is then parsed and applied."""

import math
import time
from collections import Counter
from collections.abc import Sequence
from functools import partial

from warcmill.crawldb.crawl import write_json
from warcmill.crawldb.manifest import Manifest
from warcmill.crawldb.parquet import read_tables, write_table
from warcmill.crawldb.pins import pinned
from warcmill.crawldb.schemas import IMPORTS, LISTED_HOSTS, LISTED_URLS
from warcmill.crawldb.segments import (
    IMPORTED,
    FetchList,
    Segment,
    imported_segments,
    load_receipts,
    load_segments,
    total_counters,
)
from warcmill.errors import UsageError, WarcmillError
from warcmill.jobs.crawl import only_loop
from warcmill.jobs.driver import Driver, Report
from warcmill.jobs.import_archives.task import CAPTURES_READ, Survey, import_list, survey
from warcmill.jobs.index import index
from warcmill.jobs.input_files import Source, files_of_input
from warcmill.jobs.parse import parse
from warcmill.jobs.updatedb import updatedb
from warcmill.storage import Store

_TASK_BYTES = 2 << 30  # of payloads


def import_archives(
    driver: Driver, words: Sequence[str], base: str | None = None, *, widen_scope: bool = True
) -> Report:
    """Adds the captures that the crawl has not imported before. A damaged file gives those before its damage."""
    crawl, store = driver.crawl, driver.crawl.store
    sources = _sources(driver, words, base)
    with only_loop(driver):
        # An import that was killed keeps what it had committed, which the survey then finds to be known.
        for segment in load_segments(store, set(imported_segments(store)) & set(driver.db.head().pending)):
            _run(driver, segment, [[] for _ in segment.lists], widen_scope)
        driver.start("reading the archives")
        files = driver.engine.map("import: survey", partial(survey, crawl.settings, _fingerprints(store)), sources)
        _mark_copies(files)
        if not any(archive.captures for file in files for archive in file.archives):
            raise UsageError(files[0].damage or f"{files[0].source.name} holds no response of an http or https URL.")
        crawl.save_settings()
        counters: Counter[str] = Counter()
        if tasks := _deal([file for file in files if file.new], driver.engine.slots):
            counters = _run(driver, _new_segment(driver, tasks), tasks, widen_scope)
            if counters[CAPTURES_READ] != sum(file.new for file in files):
                raise WarcmillError("A file changed, or a fetch job took over, during the import. Run it again.")
        if crawl.settings.auto.index:
            index(driver)
    report = {
        "files": len(files),
        "captures": counters["imported"],
        "pages": counters["pages"],
        "known": sum(archive.known for file in files for archive in file.archives),
        "left_out": {name.partition(":")[2]: count for name, count in counters.items() if name.startswith("left_out:")},
        "damaged": [file.damage for file in files if file.damage],
        "urls": driver.db.head().rows("urls"),
    }
    return driver.finish("import", report)


def _sources(driver: Driver, words: Sequence[str], base: str | None) -> list[Source]:
    found = {one.location: one for word in words for one in files_of_input(driver.crawl.settings, word, base)}
    own = driver.crawl.store.url("crawl-data")
    if sources := [source for location, source in found.items() if not location.startswith(own)]:
        return sources
    raise UsageError("There is nothing to import: the input lists no files, or only this crawl's own.")


def _fingerprints(store: Store) -> frozenset[bytes]:
    files = (
        file for receipt in load_receipts(store, *imported_segments(store)) for file in receipt.files(IMPORTS.name)
    )
    return frozenset(read_tables(store, (file.key for file in files), IMPORTS.schema)["fingerprint"].to_pylist())


def _mark_copies(files: Sequence[Survey]) -> None:
    """Of two archives with the same captures, the second counts as known."""
    seen = set()
    for archive in (archive for file in files for archive in file.archives):
        if archive.fingerprint in seen:
            archive.known, archive.size = archive.captures, 0
        seen.add(archive.fingerprint)


def _deal(files: list[Survey], slots: int) -> list[list[Survey]]:
    size = sum(archive.size for file in files for archive in file.archives)
    count = min(len(files), max(slots, math.ceil(size / _TASK_BYTES)))
    return [files[number::count] for number in range(count)]


def _new_segment(driver: Driver, tasks: list[list[Survey]]) -> Segment:
    """Its fetch lists are empty, so if the import is killed, a crawl publishes its checkpoints and requests nothing."""
    crawl, store = driver.crawl, driver.crawl.store
    with pinned(store) as pin:
        name = f"{pin.name}.0"
        lists = [FetchList(name, number, 0, 0, [name]) for number in range(len(tasks))]
        for listed in lists:
            write_table(store, listed.key("urls"), LISTED_URLS.schema.empty_table())
            write_table(store, listed.key("hosts"), LISTED_HOSTS.schema.empty_table())
        segment = Segment(name, crawl.settings.collection, time.time(), len(lists), lists)
        segment.save(store)
        write_json(store, f"{IMPORTED}/{name}.json", {"files": [file.source.name for files in tasks for file in files]})

        def add(head: Manifest) -> Manifest:
            rules = crawl.rules()
            if head.rows("urls") and head.rules() != rules:
                rules = head.rules() | {"filter_rules": ""}  # under two sets of rules until a refilter
            return head.successor("generate", {"segments": [name]}, pending=[*head.pending, name], **rules)

        driver.commit(pin, add)
    return segment


def _run(driver: Driver, segment: Segment, tasks: list[list[Survey]], widen_scope: bool) -> Counter[str]:
    driver.start("import")
    work = partial(import_list, driver.crawl, segment, widen_scope=widen_scope)
    receipts = driver.engine.map("import", lambda task: work(*task), list(zip(segment.lists, tasks, strict=True)))
    parse(driver, [segment.name])
    updatedb(driver, [segment.name])
    return total_counters(receipts)
