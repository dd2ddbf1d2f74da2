"""export and run: the commands that turn an archive into something else."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from warcmill.cli.options import Options, crawl_command, settings_command
from warcmill.errors import UsageError

if TYPE_CHECKING:
    from warcmill.cli.progress import Terminal
    from warcmill.config.settings import Settings
    from warcmill.jobs.export.selection import Selection
    from warcmill.spark.spark_engine import SparkEngine
    from warcmill.storage import Store


def _many(metavar: str, meaning: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=f"{meaning} May be repeated.", show_default=False)


Words = list[str] | None
Format = Annotated[Literal["parquet", "jsonl"], typer.Option("--format", help="Parquet, or gzipped JSON Lines.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace the results of an earlier run.")]
Master = Annotated[str | None, typer.Option(metavar="URL", help="The Spark master. Default: this machine.")]


@crawl_command
def export(
    options: Options,
    target: Annotated[
        str, typer.Argument(metavar="OUT", help="A new folder or s3://bucket/prefix. For items, a file: items.xlsx.")
    ],
    items: Annotated[bool, typer.Option("--items", help="Write the extracted items instead of the text.")] = False,
    form: Annotated[
        Literal["parquet", "jsonl", "csv", "xlsx"] | None,
        typer.Option("--format", help="csv and xlsx are for items. Default: as the name of OUT ends, or Parquet."),
    ] = None,
    kind: Annotated[Words, _many("TYPE", "Only items of this type, such as product.", "--type")] = None,
    all_captures: Annotated[
        bool, typer.Option("--all-captures", help="The items of every capture, and not only of each page's latest.")
    ] = False,
    text: Annotated[
        Literal["main", "thorough", "full"],
        typer.Option(help="Main text, main text by a slower and surer method, or all visible text."),
    ] = "main",
    language: Annotated[Words, _many("CODE", "Only this language, such as en or eng.")] = None,
    min_language_share: Annotated[
        float, typer.Option(min=0, max=1, help="The least share of a text that is in its main language, such as 0.8.")
    ] = 0.0,
    domain: Annotated[Words, _many("HOST", "Only this host and those below it.")] = None,
    exclude_domain: Annotated[Words, _many("HOST", "Not this host or those below it.")] = None,
    min_topic: Annotated[float | None, typer.Option(min=0, max=1, help="The least topic score.")] = None,
    duplicates: Annotated[
        bool, typer.Option(help="Keep the pages that dedup has marked, and texts that are like another.")
    ] = True,
    licensed: Annotated[bool, typer.Option("--licensed", help="Only pages with a Creative Commons mark.")] = False,
    min_length: Annotated[int, typer.Option(min=0, help="The fewest characters of text.")] = 1,
    exclude_signal: Annotated[Words, _many("SIGNAL", "Not pages with ai-train=no, say, or tdm-reservation=1.")] = None,
    include: Annotated[Words, _many("WHAT", "Take opted_out, noindex, noarchive or noai pages too.")] = None,
    overwrite: Overwrite = False,
    master: Master = None,
) -> None:
    """Write the pages' text as a corpus with a data card, or their items as one file."""
    from warcmill.cli.corpus_summary import show_export
    from warcmill.jobs.driver import Driver
    from warcmill.jobs.export import export
    from warcmill.jobs.export import selection as checks
    from warcmill.jobs.export.selection import Selection
    from warcmill.jobs.output import Output
    from warcmill.storage import open_store

    selection = Selection(
        text=text,
        languages=checks.languages(language),
        min_language_share=min_language_share,
        domains=checks.hosts(domain),
        exclude_domains=checks.hosts(exclude_domain),
        min_topic=min_topic,
        duplicates=duplicates,
        licensed=licensed,
        min_length=min_length,
        exclude_signals=checks.signals(exclude_signal),
        include=checks.inclusions(include),
    )
    if items:
        _export_items(options, target, form, selection, kind or [], all_captures=all_captures, overwrite=overwrite)
        return
    if form in ("csv", "xlsx") or kind or all_captures or target.lower().endswith((".csv", ".xlsx", ".xls", ".ods")):
        raise UsageError(
            "Spreadsheets, --type and --all-captures are for items. Add --items, or use `warcmill changes OUT`."
        )
    crawl = _with_master(options, master).open()
    is_lines = target.lower().rstrip("/").endswith((".jsonl", ".jsonl.gz"))
    output = Output(open_store(target, crawl.settings.s3.endpoint), form or ("jsonl" if is_lines else "parquet"))
    with _spark(crawl.settings, output.store, "export") as (engine, terminal):
        report = export(Driver(crawl, engine, terminal), output, selection, overwrite=overwrite)
    show_export(report, as_json=options.as_json)


def _export_items(
    options: Options,
    target: str,
    form: str | None,
    selection: "Selection",
    types: list[str],
    *,
    all_captures: bool,
    overwrite: bool,
) -> None:
    from warcmill.cli.auto_extract import catch_up
    from warcmill.cli.output import counted, say, show_json
    from warcmill.jobs.export.selection import RESPECTED, Selection
    from warcmill.reports.items.export import export_items, items_file
    from warcmill.reports.items.selection import ItemFilter

    if replace(selection, domains=(), exclude_domains=(), include=()) != Selection(languages=[], exclude_signals=[]):
        raise UsageError(
            "That filter is for text. Items take --type, --all-captures, --domain, --exclude-domain and --include."
        )
    crawl = options.open()
    file = items_file(target, form, crawl.settings.s3.endpoint, overwrite=overwrite)
    waiting = catch_up(crawl, options.folder)
    types = [name.strip().lower() for word in types for name in word.split(",")]
    wanted = ItemFilter(types, selection.domains, selection.exclude_domains, all_captures, include=selection.include)
    report = export_items(crawl, wanted, file) | {"unextracted": waiting}
    if options.as_json:
        show_json(report)
        return
    say(f"Wrote {counted(report['items'], 'item')} to {report['output']}.")
    if report["withheld"]:
        say(
            f"Left out at their sites' wish: {report['withheld']:,}. See --include, which takes {', '.join(RESPECTED)}."
        )


@settings_command
def run(
    options: Options,
    job: Annotated[Path, typer.Argument(metavar="JOB.py", help="A file with a function `process(record)`.")],
    crawl: Annotated[
        str | None, typer.Option("--dir", metavar="DIR", envvar="WARCMILL_DIR", help="The crawl to read.")
    ] = None,
    files: Annotated[
        Words, _many("FILE", "Instead, a WARC, WAT or WET file or a paths file: local, s3:// or https://.", "--input")
    ] = None,
    base: Annotated[str | None, typer.Option(metavar="ROOT", help="What a paths file's lines are relative to.")] = None,
    records: Annotated[
        str | None,
        typer.Option(metavar="KIND", help="warc, wat, wet, robotstxt or crawldiagnostics. Default: RECORDS."),
    ] = None,
    where: Annotated[str | None, typer.Option(metavar="SQL", help="Only what matches in the columnar index.")] = None,
    collection: Annotated[Words, _many("NAME", "Only this collection of the crawl.")] = None,
    out: Annotated[
        str | None, typer.Option(metavar="DIR", help="A new folder or s3:// prefix. Default: JOB-results.")
    ] = None,
    form: Format = "parquet",
    overwrite: Overwrite = False,
    master: Master = None,
) -> None:
    """Run your own function on Spark, over the records of a crawl or of any WARC, WAT or WET files."""
    from warcmill.cli.corpus_summary import show_run
    from warcmill.config import sources
    from warcmill.jobs.output import Output
    from warcmill.jobs.run import Input, run_job
    from warcmill.jobs.run.user_code import JobFile
    from warcmill.storage import open_store

    options = _with_master(options, master)
    if files:
        store, settings = None, sources.build(options.choices())
    elif crawl:
        opened = replace(options, folder=crawl).open()
        store, settings = opened.store, opened.settings
    else:
        raise UsageError("Say what to read: a crawl with --dir, or files with --input.")
    given = Input(store, collection or (), files or (), base, records, where)
    output = Output(open_store(out or f"{job.stem}-results", settings.s3.endpoint), form)
    with _spark(settings, output.store, f"run {job.name}") as (engine, _):
        report = run_job(engine, settings, JobFile.read(job), given, output, overwrite=overwrite)
    show_run(report, as_json=options.as_json)


def _with_master(options: Options, master: str | None) -> Options:
    return replace(options, flags={"master": master}) if master else options


@contextmanager
def _spark(settings: "Settings", output: "Store", stage: str) -> Iterator[tuple["SparkEngine", "Terminal"]]:
    """Unlike a stage of the crawl, these save no settings, and Ctrl-C ends them at once."""
    from warcmill.cli.progress import Terminal
    from warcmill.spark.spark_engine import SparkEngine

    terminal = Terminal()
    with SparkEngine(settings, output, terminal.warning) as engine, terminal:
        terminal.stage(stage)
        yield engine, terminal


def register(root: typer.Typer) -> None:
    for command in export, run:
        root.command()(command)
