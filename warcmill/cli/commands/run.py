"""run: a user's own function over WARC, WAT or WET records."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

import typer

from warcmill.cli.options import Options, Overwrite, Report, Words, argument, file_command, option, repeated
from warcmill.cli.output import counted, say, show_warning
from warcmill.errors import UsageError


@file_command
def run(
    options: Options,
    job: Annotated[Path, argument("JOB.py", "A file with a function `process(record)`.")],
    crawl: Annotated[str | None, option("DIR", "The crawl to read.", "--dir", envvar="WARCMILL_DIR")] = None,
    files: Annotated[
        Words, repeated("FILE", "Read this archive, folder or paths file instead: local, s3:// or https://.", "--input")
    ] = None,
    base: Annotated[str | None, option("ROOT", "What a paths file's lines are relative to.")] = None,
    records: Annotated[
        str | None, option("KIND", "warc, wat, wet, robotstxt or crawldiagnostics. Default: the job's RECORDS.")
    ] = None,
    where: Annotated[str | None, option("SQL", "Only the records that match in the columnar index.")] = None,
    collection: Annotated[Words, repeated("NAME", "Only this collection of the crawl.")] = None,
    out: Annotated[str | None, option("DIR", "A new folder or s3:// prefix. Default: JOB-results.")] = None,
    form: Annotated[Literal["parquet", "jsonl"], typer.Option("--format", help="jsonl is gzipped.")] = "parquet",
    overwrite: Overwrite = False,
) -> None:
    """Run your own function on Spark, over the records of a crawl or of any tool's archives."""
    from warcmill.cli.progress import Terminal
    from warcmill.jobs.output import Output
    from warcmill.jobs.run import Input, run_job
    from warcmill.jobs.run.user_code import JobFile
    from warcmill.spark.master import open_engine
    from warcmill.storage import open_store

    if files:
        store, settings = None, options.settings()
    elif crawl:
        opened = replace(options, folder=crawl).open()
        store, settings = opened.store, opened.settings
    else:
        raise UsageError("Say what to read: a crawl with --dir, or files with --input.")
    given = Input(store, collection or (), files or (), base, records, where)
    output = Output(open_store(out or f"{job.stem}-results", settings.s3.endpoint), form)
    terminal = Terminal()
    with open_engine(settings, output.store, terminal.warning) as engine, terminal:
        terminal.stage(f"run {job.name}")
        report = run_job(engine, settings, JobFile.read(job), given, output, overwrite=overwrite)
    if report["failed"]:
        show_warning(f"The job failed on {counted(report['failed'], 'record')}, which gave no results. For example:")
        for error in report["errors"]:
            show_warning(error)
    options.show(report, _show)


def _show(report: Report) -> None:
    for row in report["top"]:
        say(f"{row['count']:>10,}  {row['key'][:200]}")
    results = [
        f"{counted(report[name], noun)} in {report['output']}/{folder}"
        for name, noun, folder in (("rows", "row", "data"), ("keys", "counted key", "counts"))
        if report[name]
    ]
    read = f"{counted(report['records'], 'record')} from {counted(report['files'], 'file')}"
    say(f"{read} gave {' and '.join(results) or 'no results'}.")
