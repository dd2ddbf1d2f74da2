"""The kinds of export: a corpus, a search index, a WACZ file, a mirror, or a file of items."""

from dataclasses import replace

import typer

from warcmill.cli.options import Options, Report
from warcmill.cli.output import counted, show_warning
from warcmill.cli.progress import Terminal
from warcmill.crawldb import optouts
from warcmill.errors import UsageError
from warcmill.jobs.driver import Driver
from warcmill.jobs.export import export
from warcmill.jobs.export.card import remarks
from warcmill.jobs.export.selection import REASONS, RESPECTED, Selection, split_signals
from warcmill.jobs.output import Format, Output
from warcmill.spark.master import open_engine
from warcmill.storage import open_store
from warcmill.urls import host_of

_NO_FILTER = Selection(languages=[], exclude_signals=[])


def to_corpus(options: Options, target: str, form: Format | None, selection: Selection, *, overwrite: bool) -> None:
    """Write the text as Parquet or JSON Lines."""
    crawl = options.open()
    is_lines = target.lower().rstrip("/").endswith((".jsonl", ".jsonl.gz"))
    output = Output(open_store(target, crawl.settings.s3.endpoint), form or ("jsonl" if is_lines else "parquet"))
    with open_engine(crawl.settings, output.store, (terminal := Terminal()).warning) as engine, terminal:
        terminal.stage("export")
        report = export(Driver(crawl, engine, terminal), output, selection, overwrite=overwrite)
    if not report["documents"] and "unchanged" not in report["dropped"]:
        show_warning("No page was left to export, so there is no data folder. `warcmill stats` shows what was crawled.")
    first = f"Exported {report['documents']:,} of {counted(report['pages'], 'page')} to {report['output']}/data."
    _show(options, report, first, f"The data card is {report['output']}/README.md.")


def to_search_engine(options: Options, target: str, selection: Selection, *, overwrite: bool) -> None:
    """Bring an index of OpenSearch or Elasticsearch up to date."""
    from warcmill.jobs.export.search import export_to_search
    from warcmill.jobs.export.search_index import SearchIndex

    index, crawl = SearchIndex.at(target), options.open()
    with open_engine(crawl.settings, crawl.store, (terminal := Terminal()).warning) as engine, terminal:
        report = export_to_search(Driver(crawl, engine, terminal), index, selection, overwrite=overwrite)
    sent = counted(report["sent"], "chunk" if selection.chunk else "document")
    _show(options, report, f"Sent {sent} to {report['output']}, and deleted {report['deleted']:,}.")
    if report["failed"]:
        for line in (
            f"The server refused {report['failed']:,}. The next export tries again. Such as:",
            *report["errors"],
        ):
            show_warning(line)
        raise typer.Exit(1)


def _show(options: Options, report: Report, first: str, last: str = "") -> None:
    if report["unjudged"]:
        show_warning(
            f"--quality has rules only for English, so it kept {counted(report['unjudged'], 'document')} in other "
            "languages unchecked. To leave those out, add --language en."
        )
    dropped = [f"{number:>10,}  {REASONS[reason]}" for reason, number in report["dropped"].items()]
    options.tell(report, first, *remarks(report), "Left out:" if dropped else "", *dropped, last)


def to_copy(options: Options, target: str, selection: Selection, *, mirror: bool, overwrite: bool) -> None:
    """Write a mirror, or else a WACZ file."""
    from warcmill.reports.copies.choice import Filters
    from warcmill.reports.copies.mirror import write_mirror
    from warcmill.reports.copies.wacz import write_wacz
    from warcmill.storage.whole_file import WholeFile

    if replace(selection, domains=(), exclude_domains=(), include=(), include_urls=(), exclude_urls=()) != _NO_FILTER:
        raise UsageError(
            "That option is for text. A WACZ file and a mirror take --domain, --exclude-domain, --include-url, "
            "--exclude-url and --include."
        )
    crawl = options.open()
    opted_out = frozenset() if "opted_out" in selection.include else optouts.hosts(crawl.store)

    def is_withheld(url: str, signals: str | None) -> bool:
        is_marked = "noarchive" not in selection.include and "noarchive" in split_signals(signals)
        return is_marked or bool(optouts.covering(opted_out, host_of(url)))

    filters = Filters(lambda url: not any(selection.outside(url, host_of(url)).values()), is_withheld)
    if mirror:
        report = write_mirror(crawl, filters, target, overwrite=overwrite)
        wrote = f"{counted(report['files'], 'file')}. Open {report['output']}/index.html"
    else:
        report = write_wacz(crawl, filters, WholeFile(target, crawl.settings.s3.endpoint, overwrite=overwrite))
        wrote = f"{counted(report['captures'], 'capture')}, to {report['output']}"
    if not crawl.settings.fetches_requisites and report.get("missing", report.get("captures") == report["pages"]):
        show_warning("The crawl may lack the pages' images and styles. To fetch them, crawl with --requisites.")
    left = f"Left out as opted out or marked noarchive: {report['withheld']:,}. See --include."
    options.tell(report, f"Wrote {counted(report['pages'], 'page')}, in {wrote}", left if report["withheld"] else "")


def to_items_file(
    options: Options,
    target: str,
    form: str | None,
    selection: Selection,
    types: list[str],
    *,
    all_captures: bool,
    overwrite: bool,
) -> None:
    """Write the extracted items."""
    from warcmill.cli.auto_extract import catch_up
    from warcmill.reports.items.export import export_items, items_file
    from warcmill.reports.items.selection import ItemFilter

    if replace(selection, domains=(), exclude_domains=(), include=()) != _NO_FILTER:
        raise UsageError(
            "That filter is for text. Items take --type, --all-captures, --domain, --exclude-domain and --include."
        )
    crawl = options.open()
    file = items_file(target, form, crawl.settings.s3.endpoint, overwrite=overwrite)
    waiting = catch_up(crawl, options.folder)
    types = [name.strip().lower() for word in types for name in word.split(",")]
    wanted = ItemFilter(types, selection.domains, selection.exclude_domains, all_captures, include=selection.include)
    report = export_items(crawl, wanted, file) | {"unextracted": waiting}
    wrote = f"Wrote {counted(report['items'], 'item')} to {report['output']}."
    left = f"Left out at their sites' wish: {report['withheld']:,}. See --include, which takes {', '.join(RESPECTED)}."
    options.tell(report, wrote, left if report["withheld"] else "")
