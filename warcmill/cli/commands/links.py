"""links: the links between pages, or those that are broken."""

from typing import TYPE_CHECKING, Annotated

import typer

from warcmill.cli.options import Csv, Options, Report, crawl_command, flag, option, status_2_on_error
from warcmill.cli.output import counted, say, show_csv, show_warning

if TYPE_CHECKING:
    from warcmill.crawldb.crawl import Crawl


@crawl_command
def links(
    options: Options,
    broken: Annotated[bool, flag("--broken", "Only links to pages that are gone or that fail.")] = False,
    check: Annotated[
        bool, flag("--check", "As --broken, but first request once each nofollow or outside link. No page is stored.")
    ] = False,
    source: Annotated[str, option("TEXT", "Only links on pages whose URL contains this.", "--from")] = "",
    target: Annotated[str, option("TEXT", "Only links whose target contains this.", "--to")] = "",
    as_csv: Csv = False,
    exit_code: Annotated[bool, flag("--exit-code", "Exit with status 1 if any link is listed.")] = False,
) -> None:
    """List the links that the crawl has found, or with --broken those that lead nowhere."""
    from warcmill.reports import listings

    listing, given = listings.BROKEN if broken or check else listings.LINKS, {"source_q": source, "q": target}
    with status_2_on_error(exit_code):
        crawl = options.open()
        rows = list(listing.rows(crawl, given))
        if check:
            rows = sorted([*rows, *_checked(crawl, given, rows)], key=lambda row: (row["target"], row["source"]))
    if as_csv:
        show_csv(listing.columns, ([row[name] for name in listing.columns] for row in rows))
    else:
        options.show(rows, lambda rows: _show_broken(rows, check) if broken or check else _show(rows))
    if exit_code and rows:
        raise typer.Exit(1)


def _checked(crawl: "Crawl", given: dict[str, str], known: list[Report]) -> list[Report]:
    from warcmill.cli.progress import Terminal
    from warcmill.jobs.check_links import check
    from warcmill.jobs.driver import Driver
    from warcmill.reports.listings import BROKEN, UNTRIED
    from warcmill.spark.engine import InlineEngine

    told = {row["target"] for row in known}
    untried = [row for row in UNTRIED.rows(crawl, given) if row["target"] not in told]
    with Terminal() as terminal:
        verdicts = check(Driver(crawl, InlineEngine(), terminal), dict.fromkeys(row["target"] for row in untried))
    for url, verdict in sorted(verdicts.items()):
        if verdict.unchecked:
            show_warning(f"Not checked: {url}: {verdict.unchecked}")
    if unchecked := sum(bool(verdict.unchecked) for verdict in verdicts.values()):
        show_warning(f"{unchecked:,} of {counted(len(verdicts), 'link')} could not be checked, and may be broken too.")
    found = (row | {"problem": verdicts[row["target"]].problem} for row in untried)
    return [{name: row[name] for name in BROKEN.columns} for row in found if row["problem"]]


def _show(rows: list[Report]) -> None:
    for row in rows:
        say(f"{row['source']}  {row['target']}  {row['kind']}  {row['anchor'] or ''}".rstrip())


def _show_broken(rows: list[Report], is_checked: bool) -> None:
    last = None
    for row in rows:
        if row["target"] != last:
            say(f"{row['target']}  ({row['problem']})", "red")
        say(f"    on {row['source']}" + (f'  "{row["anchor"]}"' if row["anchor"] else ""))
        last = row["target"]
    targets, pages = (len({row[name] for row in rows}) for name in ("target", "source"))
    say(
        f"{counted(targets, 'broken link')} on {counted(pages, 'page')}." if rows else "No broken link was found.",
        "bold",
    )
    if not is_checked:
        say("Only links that the crawl has followed are known. --check tries the nofollow and outside links too.")
