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
from warcmill.reports.shortfalls import BLOCKS, nofollow_advice
from warcmill.reports.standing import HOLDS, STANDINGS, urls_by_standing
from warcmill.reports.stats import errors_by_name, remaining_work

_ENDINGS = {
    "nothing_due": "nothing more is due",
    "stopped": "stopped; the same command resumes",
    "rounds": "--rounds was reached",
    "max_pages": "--max-pages was reached",
    "max_time": "--max-time was reached",
}
_FAILING = {"no_dns", "robots_deferred", "host_paused"}
_RULES_SHOWN = 3
_HINTS = {
    "out_of_scope": "see --scope",
    "too_deep": "see --depth",
    "off_topic": "see focus.tunnel",
    "trap": "see `warcmill stats --by pattern`",
    "over_budget": "see generate.budget_domains",
    "private_address": "see --allow-private",
    "set_aside": "see fetch.max_crawl_delay",
    "due": "run again to go on",
}


def show_summary(crawl: Crawl, report: dict[str, Any], *, as_json: bool, strict: bool = False) -> bool:
    """Print what a run fetched, why it ended, what is left and what to try next. Returns whether it fell short."""
    left = remaining_work(crawl, however_large=strict)
    if not report["counters"].get("pages"):
        _check_seeds_were_allowed(left)
    if as_json:
        standings = None if left["standings"] is None else urls_by_standing(left["standings"])
        known = {"location": crawl.store.location, "urls": left["urls"], "standings": standings}
        show_json(report | known | {"shortfalls": left["shortfalls"]})
    else:
        _show_in_words(crawl, report, left)
    return bool(left["shortfalls"] and (left["shortfalls"]["seeds"]["failed"] or _FAILING & set(left["standings"])))


def _show_in_words(crawl: Crawl, report: dict[str, Any], left: dict[str, Any]) -> None:
    counters, seconds = report["counters"], report["seconds"]
    pages = counters.get("pages", 0)
    earlier, in_the_way = report["pages"] - pages, _in_the_way(left["shortfalls"])
    heading(f"Fetched {fetched(counters)}" if pages else _why_nothing(report, left))
    show_facts(
        {
            "Whole run": f"{counted(report['pages'], 'page')}, {earlier:,} before it was resumed"
            if earlier > 0
            else None,
            "Time": duration(seconds) + (f", {pages / seconds:,.1f} pages/s" if pages and seconds else ""),
            "Ended": _ending(report, left),
            "In the way": in_the_way,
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
    found = left["shortfalls"] or {"nofollow": [], "blocks": []}
    causes = [
        name
        for name in ("nofollow", "blocks")
        if sum(one["urls"] for one in found[name]) >= left["pages"] / 2 and found[name]
    ]
    because = f", because of {' and '.join(causes)}" if causes and report["ending"] == "nothing_due" else ""
    return (
        _ENDINGS[report["ending"]]
        + because
        + "; --recrawl fetches the pages of earlier runs again now" * has_older_pages
    )


def _in_the_way(found: dict[str, Any] | None) -> list[str]:
    if found is None:
        return []
    lines, seeds = [], found["seeds"]
    if seeds["failed"]:
        share = f"{seeds['failed']:,} of {counted(seeds['seeds'], 'seed')}"
        lines.append(f"{share} gave no page, such as {seeds['example']} ({seeds['cause']})")
    if hosts := found["nofollow"]:
        urls = counted(sum(one["urls"] for one in hosts), "URL")
        lines.append(f"only nofollow links lead to {urls} on {_hosts(hosts)}; {nofollow_advice(hosts[0]['host'])}")
    for block, (what, advice) in BLOCKS.items():
        if hosts := [one for one in found["blocks"] if one["block"] == block]:
            lines.append(
                f"{what} on {_hosts(hosts)}, for {counted(sum(one['urls'] for one in hosts), 'URL')}. {advice}"
            )
    lines += [
        f"{one['poor_requests']:,} of {one['requests']:,} requests to {one['host']} went to patterns that give little, "
        f"such as {one['pattern']}; `warcmill stats --by pattern` has rules to keep them out"
        for one in found["swamped"][:3]
    ]
    return lines


def _hosts(rows: list[dict[str, Any]]) -> str:
    return rows[0]["host"] + (f" and {counted(len(rows) - 1, 'more host')}" if len(rows) > 1 else "")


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
    others = [counted(count, kind) for kind in ("requisite", "sitemap", "feed") if (count := counters.get(f"{kind}s"))]
    causes = [f"robots.txt forbids {counted(count, 'URL')}"] if (count := counters.get("denied_pages")) else []
    causes += [f"{counted(count, 'attempt')} failed"] if (count := counters.get("errors")) else []
    causes += [f"{counted(count, 'URL')} redirected"] if (count := counters.get("outcome:redirect")) else []
    causes += [
        f"{counted(one['seeds'], 'seed')} {'is' if one['seeds'] == 1 else 'are'} {STANDINGS[name]}"
        for name, one in standings.items()
        if one["seeds"] and name not in ("later", "due")
    ]
    if not causes and not others and "later" in standings and "due" not in standings:
        rest = sum(one["urls"] for name, one in standings.items() if name != "later")
        tried = f"{counted(rest, 'URL')} cannot be fetched now" if rest else "every URL has been tried"
        causes = [f"{tried}, and the next is due {when(standings['later']['due'])}"]
    nothing = "No further page was fetched" if report["pages"] else "No page was fetched"
    return nothing + (f", only {' and '.join(others)}" if others else "") + (": " + "; ".join(causes) if causes else "")


def _left_over(left: dict[str, Any]) -> list[str]:
    lines = [f"{counted(count, 'segment')} to finish"] if (count := left["pending_segments"]) else []
    if left["standings"] is None:
        return [*lines, "see `warcmill stats`"]
    for name, one in left["standings"].items():
        if name == "later":
            continue
        hosts = one["example"] + (f" and {counted(one['hosts'] - 1, 'more host')}" if one["hosts"] > 1 else "")
        details = [
            hosts
            if name in (*HOLDS, "out_of_scope", "opted_out", "trap", "blocked", "host_full", "over_budget")
            else None,
            _by_rule(left["excluded_by"]) if name == "excluded" else left["causes"].get(name),
            f"next try {when(one['due'])}" if name in (*HOLDS, "retry", "blocked") and name not in _HINTS else None,
            _HINTS.get(name),
        ]
        lines.append(f"{one['urls']:,} {STANDINGS[name]}: {'; '.join(filter(None, details))}".removesuffix(": "))
    if {*_FAILING, "retry", "blocked"} & set(left["standings"]):
        lines.append("--retry-failed tries again now, unless a host has asked us to wait")
    return lines


def _by_rule(counts: dict[str, int]) -> str:
    shown = list(counts.items())[:_RULES_SHOWN]
    more = [f"{counted(len(counts) - len(shown), 'more rule')}"] if len(counts) > len(shown) else []
    return "; ".join([*(f"{count:,} by {rule}" if len(counts) > 1 else rule for rule, count in shown), *more])


def _next_commands(left: dict[str, Any]) -> list[list[str]]:
    pages = ["sql", "SELECT url, title, language FROM pages WHERE kind IS NULL LIMIT 10"]
    attempts = ["sql", "SELECT url, status, failure, detail FROM requests LIMIT 10"]
    return [
        ["stats"],
        ["explain", left["example"]] if left["example"] else ["status"],
        pages if left["pages"] else attempts,
    ]
