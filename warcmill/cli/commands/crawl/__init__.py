"""crawl: every stage in a loop, until nothing is due."""

from typing import TYPE_CHECKING, Annotated

import typer

from warcmill.cli.options import Options, Recrawl, RetryFailed, Seeds, flag, stage_command

if TYPE_CHECKING:
    from warcmill.crawldb.crawl import Crawl

FELL_SHORT = 3
_Strict = Annotated[bool, flag("--strict", "Exit with status 3 if a seed gave no page, or hosts are still failing.")]


@stage_command
def crawl(
    options: Options,
    seeds: Seeds = None,
    recrawl: Recrawl = False,
    retry_failed: RetryFailed = False,
    strict: _Strict = False,
) -> None:
    """Crawl from the seeds until nothing is due. Run it again to resume.

    Example: warcmill crawl https://example.com/ --dir my-crawl --max-pages 100
    """
    opened = options.open(create=bool(seeds))
    run_crawl(opened, seeds or [], as_json=options.as_json, recrawl=recrawl, retry_failed=retry_failed, strict=strict)


def run_crawl(
    opened: "Crawl",
    seeds: list[str],
    *,
    as_json: bool,
    recrawl: bool = False,
    retry_failed: bool = False,
    strict: bool = False,
) -> None:
    """Run the crawl loop, and print its summary."""
    from warcmill.cli.commands.crawl.summary import show_summary
    from warcmill.cli.stage import exit_if_stopped, open_driver
    from warcmill.jobs.crawl import crawl_loop

    with open_driver(opened, save=False, warm_up=True) as driver:
        report = crawl_loop(driver, seeds, recrawl=recrawl, retry_failed=retry_failed)
    fell_short = show_summary(opened, report, as_json=as_json, strict=strict)
    exit_if_stopped(driver)
    if strict and fell_short:
        raise typer.Exit(FELL_SHORT)
