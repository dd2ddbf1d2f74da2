"""crawl, and each of its stages as a command."""

import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Any

import typer

from warcmill.cli.options import Options, stage_command

if TYPE_CHECKING:
    from warcmill.crawldb.crawl import Crawl
    from warcmill.jobs.driver import Driver

_SEEDS = typer.Argument(metavar="SEEDS...", help="URLs, or lists of them: files, folders, s3:// or https:// addresses.")
Segments = Annotated[
    list[str] | None, typer.Argument(metavar="[SEGMENT]...", help="Default: the oldest that waits for this stage.")
]
Recrawl = Annotated[bool, typer.Option("--recrawl", help="First make every known URL due now.")]
RetryFailed = Annotated[
    bool, typer.Option("--retry-failed", help="First end our own waits after failures. A Retry-After still holds.")
]
Every = Annotated[bool, typer.Option("--all", help="Take every segment that waits for this stage.")]


@stage_command
def crawl(
    options: Options,
    seeds: Annotated[list[str] | None, _SEEDS] = None,
    recrawl: Recrawl = False,
    retry_failed: RetryFailed = False,
) -> None:
    """Crawl from the seeds until nothing is due. Run it again to resume."""
    run_crawl(
        options.open(create=bool(seeds)),
        seeds or [],
        as_json=options.as_json,
        recrawl=recrawl,
        retry_failed=retry_failed,
    )


def run_crawl(
    opened: "Crawl", seeds: list[str], *, as_json: bool, recrawl: bool = False, retry_failed: bool = False
) -> None:
    from warcmill.cli.commands.crawl.summary import show_summary
    from warcmill.cli.stage import driving, exit_if_stopped
    from warcmill.jobs.crawl import crawl_loop

    with driving(opened, save=False, warm_up=True) as driver:
        report = crawl_loop(driver, seeds, recrawl=recrawl, retry_failed=retry_failed)
    show_summary(opened, report, as_json=as_json)
    exit_if_stopped(driver)


@stage_command
def inject(options: Options, seeds: Annotated[list[str], _SEEDS]) -> None:
    """Add seeds to the CrawlDB."""
    from warcmill.cli.output import show_json
    from warcmill.cli.stage import driving
    from warcmill.jobs.inject import inject

    with driving(options.open(create=True), save=False) as driver:
        report = inject(driver, seeds)
    if options.as_json:
        show_json(report)


@stage_command
def generate(options: Options, recrawl: Recrawl = False, retry_failed: RetryFailed = False) -> None:
    """Hand out the best URLs that are due, as new segments."""
    from warcmill.cli.output import counted
    from warcmill.jobs.generate import generate
    from warcmill.jobs.recrawl import lift_back_off, make_all_due

    def in_words(report: dict[str, Any]) -> str:
        if report["segments"]:
            return f"{counted(report['urls'], 'URL')} in {_named(report)}."
        waiting = f" {counted(report['pending_segments'], 'segment')} must be fetched and applied first."
        return "Nothing is due." + (waiting if report["pending_segments"] else "")

    def work(driver: "Driver") -> dict[str, Any]:
        if recrawl:
            make_all_due(driver)
        if retry_failed:
            lift_back_off(driver)
        settings = driver.crawl.settings
        return generate(driver, settings.max_pages, deadline=settings.max_time and time.time() + settings.max_time)

    _run_stage(options, work, in_words)


@stage_command
def fetch(options: Options, names: Segments = None, every: Every = False) -> None:
    """Fetch a segment into WARC files, and by default parse it too."""
    from warcmill.cli.progress import fetched
    from warcmill.jobs.fetch import fetch

    def work(driver: "Driver") -> dict[str, Any]:
        max_time = driver.crawl.settings.max_time
        return fetch(driver, names or [], every=every, deadline=max_time and time.time() + max_time)

    _run_segment_stage(options, "fetch", work, lambda report: fetched(report["counters"]))


@stage_command
def parse(options: Options, names: Segments = None, every: Every = False) -> None:
    """Write WAT, WET and links for a segment that was fetched with fetch.parse=false."""
    from warcmill.cli.output import counted
    from warcmill.jobs.parse import parse

    _run_segment_stage(
        options,
        "parse",
        lambda driver: parse(driver, names or [], every=every),
        lambda report: f"{counted(report['counters'].get('parsed', 0), 'page')} parsed",
    )


@stage_command
def updatedb(options: Options, names: Segments = None, every: Every = False) -> None:
    """Apply a fetched segment to the CrawlDB."""
    from warcmill.cli.output import counted
    from warcmill.jobs.updatedb import updatedb

    _run_segment_stage(
        options,
        "updatedb",
        lambda driver: updatedb(driver, names or [], every=every),
        lambda report: f"{counted(report['new_urls'], 'new URL')}, {report['urls']:,} in all",
    )


Work = Callable[["Driver"], dict[str, Any]]
Wording = Callable[[dict[str, Any]], str]


def _run_segment_stage(options: Options, stage: str, work: Work, result: Wording) -> None:
    nothing = f"No segment waits for {stage}."
    _run_stage(
        options, work, lambda report: f"{result(report)} from {_named(report)}." if report["segments"] else nothing
    )


def _run_stage(options: Options, work: Work, in_words: Wording) -> None:
    from warcmill.cli.output import out, show_json
    from warcmill.cli.stage import driving, exit_if_stopped

    with driving(options.open()) as driver:
        report = work(driver)
    if options.as_json:
        show_json(report)
    else:
        out.print(in_words(report))
    exit_if_stopped(driver)


def _named(report: dict[str, Any]) -> str:
    first, *others = report["segments"]
    return f"{len(others) + 1} segments, {first} to {others[-1]}" if others else f"segment {first}"


def register(root: typer.Typer) -> None:
    for command in crawl, inject, generate, fetch, parse, updatedb:
        root.command()(command)
