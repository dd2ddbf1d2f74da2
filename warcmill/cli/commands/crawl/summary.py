"""The closing summary of a run."""

from typing import Any

from warcmill.cli.output import (
    command_line,
    counted,
    duration,
    fetched,
    heading,
    say,
    show_facts,
    show_json,
    tally,
    when,
)
from warcmill.crawldb.crawl import Crawl
from warcmill.errors import UsageError
from warcmill.reports.standing import HOLDS, STANDINGS, urls_by_standing
from warcmill.reports.stats import errors_by_name, remaining_work

_ENDINGS = {
    "nothing_due": "nothing more is due",
    "stopped": "stopped; the same command resumes",
    "rounds": "--rounds was reached",
    "max_pages": "--max-pages was reached",
    "max_time": "--max-time was reached",
}
_HINTS = {
    "out_of_scope": "see --scope",
    "too_deep": "see --depth",
    "off_topic": "see focus.tunnel",
    "over_budget": "see generate.budget_domains",
    "private_address": "see --allow-private",
    "set_aside": "see fetch.max_crawl_delay",
    "due": "run again to go on",
}


def show_summary(crawl: Crawl, report: dict[str, Any], *, as_json: bool) -> None:
    """Print what a run fetched, why it ended, what is left and what to try next."""
    left = remaining_work(crawl)
    if not report["counters"].get("pages"):
        _check_seeds_were_allowed(left)
    if as_json:
        standings = None if left["standings"] is None else urls_by_standing(left["standings"])
        show_json(report | {"location": crawl.store.location, "urls": left["urls"], "standings": standings})
        return
    counters, seconds = report["counters"], report["seconds"]
    pages = counters.get("pages", 0)
    heading(f"Fetched {fetched(counters)}" if pages else _why_nothing(report, left))
    show_facts(
        {
            "Time": duration(seconds) + (f", {pages / seconds:,.1f} pages/s" if pages and seconds else ""),
            "Ended": _ending(report, left),
            "Errors": tally(errors_by_name(counters), 5),
            "Known": counted(left["urls"], "URL"),
            "Not fetched": _left_over(left),
            "Archive": crawl.store.url(f"crawl-data/{crawl.settings.collection}") if left["pages"] else None,
            "CrawlDB": crawl.store.url("crawldb"),
        }
    )
    heading("Try next")
    for words in _next_commands(left):
        say(f"  {command_line(*words, '--dir', crawl.store.location)}")


def _ending(report: dict[str, Any], left: dict[str, Any]) -> str:
    has_older_pages = report["ending"] == "nothing_due" and left["pages"] > report["pages"]
    return _ENDINGS[report["ending"]] + "; --recrawl fetches the pages of earlier runs again now" * has_older_pages


def _check_seeds_were_allowed(left: dict[str, Any]) -> None:
    with_seeds = {name: one for name, one in (left["standings"] or {}).items() if one["seeds"] and name != "excluded"}
    if list(with_seeds) == ["private_address"]:
        example = with_seeds["private_address"]["example"]
        raise UsageError(
            f"Every seed is on a private IP address, as is {example}, so nothing was fetched. "
            "If the sites are yours to crawl, add --allow-private. A link-local range must be named in allow_ranges."
        )


def _why_nothing(report: dict[str, Any], left: dict[str, Any]) -> str:
    counters, standings = report["counters"], left["standings"] or {}
    causes = [f"robots.txt forbids {counted(count, 'URL')}"] if (count := counters.get("outcome:denied")) else []
    causes += [f"{counted(count, 'attempt')} failed"] if (count := counters.get("errors")) else []
    causes += [f"{counted(count, 'URL')} redirected"] if (count := counters.get("outcome:redirect")) else []
    causes += [
        f"{counted(one['seeds'], 'seed')} {'is' if one['seeds'] == 1 else 'are'} {STANDINGS[name]}"
        for name, one in standings.items()
        if one["seeds"] and name not in ("later", "due")
    ]
    if not causes and "later" in standings and "due" not in standings:
        causes = [f"every URL has been tried, and the next is due {when(standings['later']['due'])}"]
    return "No page was fetched" + (": " + "; ".join(causes) if causes else "")


def _left_over(left: dict[str, Any]) -> list[str]:
    lines = [f"{counted(count, 'segment')} to finish"] if (count := left["pending_segments"]) else []
    if left["standings"] is None:
        return [*lines, "see `warcmill stats`"]
    for name, one in left["standings"].items():
        if name == "later":
            continue
        hosts = one["example"] + (f" and {counted(one['hosts'] - 1, 'more host')}" if one["hosts"] > 1 else "")
        details = [
            hosts if name in (*HOLDS, "out_of_scope", "opted_out", "host_full", "over_budget") else None,
            left["causes"].get(name),
            f"next try {when(one['due'])}" if name in (*HOLDS, "retry") and name not in _HINTS else None,
            _HINTS.get(name),
        ]
        lines.append(f"{one['urls']:,} {STANDINGS[name]}: {'; '.join(filter(None, details))}".removesuffix(": "))
    if {"no_dns", "robots_deferred", "host_paused", "retry"} & set(left["standings"]):
        lines.append("--retry-failed tries again now, unless a host has asked us to wait")
    return lines


def _next_commands(left: dict[str, Any]) -> list[list[str]]:
    pages = ["sql", "SELECT url, title, language FROM pages WHERE kind IS NULL LIMIT 10"]
    attempts = ["sql", "SELECT url, status, failure, detail FROM requests LIMIT 10"]
    return [
        ["stats"],
        ["explain", left["example"]] if left["example"] else ["status"],
        pages if left["pages"] else attempts,
    ]
