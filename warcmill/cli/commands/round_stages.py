"""generate, fetch, parse and updatedb: the four stages of a round."""

import time
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Annotated

from warcmill.cli.options import AllSegments, Options, Recrawl, Report, RetryFailed, Segments, flag, stage_command
from warcmill.cli.output import counted, fetched, say

if TYPE_CHECKING:
    from warcmill.jobs.driver import Driver

_Ahead = Annotated[bool, flag("--ahead", "A fetch is running: make a segment only if other hosts can fill one.")]


@stage_command
def generate(
    options: Options, recrawl: Recrawl = False, retry_failed: RetryFailed = False, ahead: _Ahead = False
) -> None:
    """Select the best URLs that are due, and write them as a segment: one round's fetch lists."""
    from warcmill.jobs.generate import Overlap, generate
    from warcmill.jobs.recrawl import lift_back_off, make_all_due

    def work(driver: "Driver") -> Report:
        if recrawl:
            make_all_due(driver)
        if retry_failed:
            lift_back_off(driver)
        settings = driver.crawl.settings
        deadline = settings.max_time and time.time() + settings.max_time
        return generate(driver, settings.max_pages, deadline=deadline, overlap=Overlap(is_ahead=ahead))

    options.run_stage(work, _show_generated, can_stop_early=True)


def _show_generated(report: Report) -> None:
    if report["segments"]:
        say(f"{counted(report['urls'], 'URL')} in {_named(report['segments'])}.")
    else:
        waiting = f" {counted(report['pending_segments'], 'segment')} must be fetched and applied first."
        say("Nothing is due." + (waiting if report["pending_segments"] else ""))


@stage_command
def fetch(options: Options, names: Segments = None, every: AllSegments = False) -> None:
    """Fetch a segment's URLs into WARC files, and by default parse them too."""
    from warcmill.jobs.fetch import fetch

    def work(driver: "Driver") -> Report:
        max_time = driver.crawl.settings.max_time
        return fetch(driver, names or [], every=every, deadline=max_time and time.time() + max_time)

    _run(options, "fetch", work, lambda report: fetched(report["counters"]))


@stage_command
def parse(options: Options, names: Segments = None, every: AllSegments = False) -> None:
    """Write WAT, WET and links for a segment that was fetched with fetch.parse=false."""
    from warcmill.jobs.parse import parse

    work = partial(parse, named=names or [], every=every)
    _run(options, "parse", work, lambda report: f"{counted(report['counters'].get('parsed', 0), 'page')} parsed")


@stage_command
def updatedb(options: Options, names: Segments = None, every: AllSegments = False) -> None:
    """Apply a fetched segment's results and new links to the CrawlDB."""
    from warcmill.jobs.updatedb import updatedb

    work = partial(updatedb, named=names or [], every=every)
    _run(
        options, "updatedb", work, lambda report: f"{counted(report['new_urls'], 'new URL')}, {report['urls']:,} in all"
    )


def _named(names: list[str]) -> str:
    return f"{len(names)} segments, {names[0]} to {names[-1]}" if len(names) > 1 else f"segment {names[0]}"


def _run(options: Options, stage: str, work: Callable[["Driver"], Report], result: Callable[[Report], str]) -> None:
    def show(report: Report) -> None:
        names = report["segments"]
        say(f"{result(report)} from {_named(names)}." if names else f"No segment waits for {stage}.")

    options.run_stage(work, show, can_stop_early=True)
