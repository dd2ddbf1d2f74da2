"""dedup: marks duplicates, and judges the hosts and URL patterns that yield nothing else."""

import math
from array import array
from collections import Counter
from collections.abc import Sequence
from functools import partial

from warcmill.crawldb.manifest import Manifest
from warcmill.crawldb.pins import pinned
from warcmill.crawldb.schemas import PAGES, URLS, VERDICTS, TableSpec
from warcmill.crawldb.segments import TableFile
from warcmill.crawldb.update.ranges import write_changes
from warcmill.jobs.dedup import changes, matching
from warcmill.jobs.driver import Driver, Report, check_held, only_job
from warcmill.jobs.tables import ReusableUpdate, applied_files, sources
from warcmill.parse.signatures.lsh import BANDS
from warcmill.spark.dataflow import By, Dataflow, Part, Source, rows_in
from warcmill.storage import Store

KINDS = ("exact", "canonical", "near", "redirect", "soft_404")
_NEAR_ROUNDS = 6


def dedup(driver: Driver) -> Report:
    """Marks the CrawlDB's duplicates, and commits the marks with the verdicts that follow from them."""
    store, bucket_rows = driver.crawl.store, driver.crawl.settings.crawldb.bucket_rows
    driver.start("dedup")
    update = ReusableUpdate(driver, changes.RULES)
    # Each job commits only its differences, so two at once could mark two pages as each other's duplicate.
    with only_job(driver, "dedup") as lease, pinned(store) as pin:
        read = driver.read(pin)
        page_files = [file for file in applied_files(store, read) if file.table == PAGES.name]
        urls = sources(store, URLS, (b.file for b in read.tables["urls"]), matching.URL_COLUMNS, matching.HELD_URLS)
        pages = sources(store, PAGES, (file.key for file in page_files), matching.PAGE_COLUMNS, "FROM rows")
        # Of a URL's row only a few columns are read, and most URLs have not been fetched.
        rows = read.rows("urls") / 4 + sum(file.rows for file in page_files)
        flow = Dataflow(store, pin.folder, max(1, math.ceil(rows / bucket_rows)), driver.engine)
        files, report = flow.start("dedup", partial(_find_changes, urls, pages, bucket_rows))

        def apply(head: Manifest) -> Manifest | None:
            old = [TableFile(changes.OLD_VERDICTS.name, b.file, b.rows) for b in head.tables[VERDICTS.name]]
            tables = update(head, [*files, *old])
            return None if tables == head.tables else head.successor("dedup", report, tables=tables)

        check_held(lease)
        driver.commit(pin, apply)
    return driver.finish("dedup", report)


def _find_changes(
    urls: Sequence[Source], pages: Sequence[Source], task_rows: int, flow: Dataflow
) -> tuple[list[TableFile], Report]:
    found = flow.step("dedup: read", matching.gather, urls=By("url", urls), pages=By("url", pages))
    exact = flow.step(
        "dedup: exact", matching.match_exact, documents=By("coalesce(content, encode(url))", found["documents"])
    )
    canonical = flow.step(
        "dedup: canonical",
        matching.match_canonical,
        claimants=By("coalesce(canonical, url)", exact["left"]),
        targets=By("url", found["documents"]),
    )
    marks = _without_chains(flow, exact["marks"] + canonical["marks"] + _near_marks(flow, canonical["left"], task_rows))
    compared = flow.step(
        "dedup: compare", changes.compare, urls=By("url", found["urls"]), marks=By("url", marks + found["marks"])
    )
    judged = flow.step("dedup: verdicts", changes.judge, tallies=By("host_key", compared["tallies"]))["verdicts"]
    outputs = [(changes.MARKS, part) for part in compared["changes"]] + [(VERDICTS, part) for part in judged]
    files = flow.map("dedup: write", partial(_write, flow.store, flow.folder), [o for o in outputs if o[1].rows])
    return files, _report(compared["counts"]) | {"verdicts": rows_in(judged)}


def find_repeated_texts(texts: Sequence[Source], task_rows: int, flow: Dataflow) -> "dict[int, array[int]]":
    """Finds an export's texts that repeat a surviving one, or nearly. Returns their `number`s by `part`."""
    exact = flow.step("dedup: same text", matching.match_same_text, texts=By("content", texts))
    marks = exact["marks"] + _near_marks(flow, exact["left"], task_rows)
    marked = flow.step("dedup: marked", matching.marked_texts, texts=By("url", texts), marks=By("url", marks))
    numbers: dict[int, array[int]] = {}
    for row in (row for part in marked["marked"] for row in part().to_pylist()):
        numbers.setdefault(row["part"], array("i")).append(row["number"])
    return numbers


def _near_marks(flow: Dataflow, left: list[Part], task_rows: int) -> list[Part]:
    """In rounds, so that every near-duplicate is like its survivor itself, and not just like a page that is."""
    marks = []
    for _ in range(_NEAR_ROUNDS):
        wide = flow.with_partitions(math.ceil(rows_in(left) * BANDS / task_rows))
        find = partial(matching.find_similar, wide.partitions)
        similar = wide.step("dedup: near", find, documents=By(matching.route_by_bands, left))
        if not rows_in(similar["pairs"]):
            break
        best = wide.step(
            "dedup: best", matching.keep_best_pairs, documents=By("url", left), pairs=By("url", similar["pairs"])
        )
        pairs, matched = By("survivor", best["pairs"]), By("url", best["matched"])
        kept = flow.step("dedup: survivors", matching.keep_pairs_with_survivors, pairs=pairs, matched=matched)
        near = flow.step("dedup: marks", matching.match_near, pairs=By("url", kept["pairs"]), matched=matched)
        marks += near["marks"]
        left = near["left"]
    return marks


def _without_chains(flow: Dataflow, marks: list[Part]) -> list[Part]:
    """Each step halves the length of every chain."""
    while True:
        step = flow.step(
            "dedup: chains", matching.shorten_chains, marks=By("survivor", marks), next_marks=By("url", marks)
        )
        marks = step["marks"]
        if not rows_in(step["moved"]):
            return marks


def _write(store: Store, folder: str, output: tuple[TableSpec, Part]) -> TableFile:
    spec, part = output
    return write_changes(store, f"{folder}/{spec.name}-{part.partition:05d}.parquet", spec, part())


def _report(counts: list[Part]) -> Report:
    total: Counter[str] = Counter()
    for row in (row for part in counts for row in part().to_pylist()):
        total["urls"] += row["urls"]
        if row["kind"]:
            total.update({row["kind"]: row["urls"], "newly_marked": row["urls"] - row["marked_before"]})
        else:
            total["cleared"] += row["marked_before"]
    return {
        "urls": total["urls"],
        "duplicates": sum(total[kind] for kind in KINDS),
        "kinds": {kind: total[kind] for kind in KINDS},
        "newly_marked": total["newly_marked"],
        "cleared": total["cleared"],
    }
