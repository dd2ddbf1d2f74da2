"""import: other tools' WARC, ARC and WACZ files as a segment of the crawl, which is then parsed and applied."""

import math
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from functools import partial

from warcmill.crawldb.crawl import write_json
from warcmill.crawldb.manifest import Manifest
from warcmill.crawldb.parquet import write_table
from warcmill.crawldb.pins import pinned
from warcmill.crawldb.schemas import LISTED_HOSTS, LISTED_URLS
from warcmill.crawldb.segments import (
    IMPORTED,
    FetchList,
    Segment,
    imported_segments,
    load_segments,
    total_counters,
)
from warcmill.errors import UsageError, WarcmillError
from warcmill.jobs.crawl import only_loop
from warcmill.jobs.driver import Driver, Report
from warcmill.jobs.import_archives.survey import (
    CAPTURES,
    Lacking,
    held_captures,
    lacking_responses,
    lacking_revisits,
    survey,
)
from warcmill.jobs.import_archives.task import File, import_list
from warcmill.jobs.index import index
from warcmill.jobs.input_files import Source, files_of_input
from warcmill.jobs.parse import parse
from warcmill.jobs.updatedb import updatedb
from warcmill.spark.datasets import Dataset
from warcmill.spark.sql import open_sql

_TASK_BYTES = 2 << 30  # of payloads


def import_archives(
    driver: Driver, words: Sequence[str], base: str | None = None, *, widen_scope: bool = True
) -> Report:
    """Adds the captures that the crawl lacks. A damaged file gives those before its damage."""
    crawl, store = driver.crawl, driver.crawl.store
    sources = _sources(driver, words, base)
    counters: Counter[str] = Counter()
    with only_loop(driver), pinned(store) as pin:
        # An import that was killed keeps what it had committed, which the survey then finds to be known.
        for segment in load_segments(store, set(imported_segments(store)) & set(driver.read(pin).pending)):
            _run(driver, segment, [[] for _ in segment.lists], widen_scope)
        driver.start("reading the archives")
        with open_sql(store, pin.folder, crawl.settings.crawldb.bucket_rows, driver.engine) as sql:
            files = sql.map("import: survey", partial(survey, crawl, sql.keep), list(enumerate(sources)))
            captures = Dataset(CAPTURES, [part for file in files for part in file.parts])
            left_out = sum((file.left_out for file in files), Counter[str]())
            if not (captures.rows or left_out):
                raise UsageError(files[0].damage or f"{sources[0].name} holds no response of an http or https URL.")
            crawl.save_settings()

            def add(find: Callable[..., tuple[int, list[Lacking]]]) -> int:
                held = held_captures(crawl, driver.db.head())
                program = partial(find, captures, held, sql.keep)
                importable, lacking = sql.start("import: compare", captures.rows + held.rows, program)
                counters.update(_add(driver, sources, lacking, widen_scope))
                return importable

            importable = add(lacking_responses)
            # Afterwards, as a revisit is made whole from the crawl's own copy of its original.
            if any(file.revisits for file in files):
                importable += add(lacking_revisits)
        left_out["revisit"] = captures.rows - importable
        if crawl.settings.auto.index:
            index(driver)
    report = {
        "files": len(files),
        "captures": counters["imported"],
        "pages": counters["pages"],
        "known": importable - counters["imported"],
        "left_out": dict(+left_out),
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


def _add(driver: Driver, sources: list[Source], lacking: list[Lacking], widen_scope: bool) -> Counter[str]:
    """Imports these captures as one segment, and returns its counters."""
    if not lacking:
        return Counter()
    parts = defaultdict(list)
    for one in lacking:
        parts[one.file].append(one.captures)
    files = [(sources[file], parts[file]) for file in sorted(parts)]
    count = min(len(files), max(driver.engine.slots, math.ceil(sum(one.size for one in lacking) / _TASK_BYTES)))
    tasks = [files[number::count] for number in range(count)]
    counters = _run(driver, _new_segment(driver, tasks), tasks, widen_scope)
    if counters["imported"] != sum(one.captures.rows for one in lacking):
        raise WarcmillError("A file changed, or a fetch job took over, during the import. Run it again.")
    return counters


def _new_segment(driver: Driver, tasks: list[list[File]]) -> Segment:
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
        write_json(store, f"{IMPORTED}/{name}.json", {"files": [source.name for files in tasks for source, _ in files]})

        def add(head: Manifest) -> Manifest:
            rules = crawl.rules()
            if head.rows("urls") and head.rules() != rules:
                rules = head.rules() | {"filter_rules": ""}  # under two sets of rules until a refilter
            return head.successor("generate", {"segments": [name]}, pending=[*head.pending, name], **rules)

        driver.commit(pin, add)
    return segment


def _run(driver: Driver, segment: Segment, tasks: list[list[File]], widen_scope: bool) -> Counter[str]:
    driver.start("import")
    work = partial(import_list, driver.crawl, segment, widen_scope=widen_scope)
    receipts = driver.engine.map("import", lambda task: work(*task), list(zip(segment.lists, tasks, strict=True)))
    parse(driver, [segment.name])
    updatedb(driver, [segment.name])
    return total_counters(receipts)
