"""stats: the crawl in numbers."""

from typing import Annotated, Literal

import typer

from warcmill.cli.options import Options, Report, crawl_command, option, repeated
from warcmill.cli.output import counted, heading, say, show_facts, show_table, size, tally, when
from warcmill.errors import UsageError

_LOW_NOVELTY = 0.25
_HOSTS = {
    "known": "known",
    "tried": "tried",
    "host_paused": "paused after failures or a Retry-After",
    "set_aside": "skipped for too long a Crawl-delay",
    "robots_deferred": "with no readable robots.txt",
    "no_dns": "with no IP address in DNS",
    "private_address": "on private IP addresses",
    "opted_out": "opted out",
}
_TALLIES = {
    **{name: name.removeprefix("mime_").capitalize() for name in ("statuses", "languages", "mime_types", "duplicates")},
    "signals": "Usage signals",
    "kinds": "Other than pages",
    "verdicts": "Verdicts (sources of duplicates)",
}


@crawl_command
def stats(
    options: Options,
    by: Annotated[
        Literal["host", "domain", "pattern"] | None,
        typer.Option(help="List the counts for each host, domain or URL pattern."),
    ] = None,
    language: Annotated[list[str] | None, repeated("CODE", "Count each host's pages in this language.")] = None,
    limit: Annotated[int, option("N", "Rows for --by, or 0 for all.", min=0, max=10**9)] = 50,
) -> None:
    """Count URLs, pages, errors, rules and traps, languages, hosts and files."""
    from warcmill.languages import language_codes
    from warcmill.reports import stats

    if not (by or language):
        options.show(stats.stats(options.open()), _show)
        return
    if by == "pattern":
        if language:
            raise UsageError("--language counts by host or domain. Leave it out, or use --by host.")
        options.show(stats.counts_by_pattern(options.open(), limit), _show_patterns)
        return
    languages = language_codes(language or ())
    rows = stats.counts_by(options.open(), by or "host", languages, limit)
    options.show(rows, lambda rows: _show_by(rows, by or "host", languages, limit))


def _show_patterns(rows: list[Report]) -> None:
    names = "requested", "pages", "duplicates", "novelty", "held", "waiting"
    show_table(["pattern", *names], ([row["host"] + row["pattern"], *map(row.get, names)] for row in rows), 0)
    if not rows:
        say("No URL has been tried yet, or the crawl has no patterns before its next round.")
        return
    say("Novelty, from 0 to 1, is how much of a page was new to its site. Held URLs lie in a learnt trap.")
    poor = [row for row in rows if row["novelty"] is not None and row["novelty"] < _LOW_NOVELTY and row["waiting"]]
    if poor:
        heading("To keep out the patterns that give little, paste what you do not want into your settings")
        # Not through the terminal's wrapping, which would break a rule.
        print("[rules]\nexclude = [", *(f"    {_literal(row['rule'])}," for row in poor), "]", sep="\n")
    say("--json has a rule for every pattern.")


def _literal(rule: str) -> str:
    """A rule as a TOML string. A URL may hold a quote."""
    return "'" + rule.replace("'", r"\x27") + "'"


def _show_by(rows: list[Report], by: str, languages: list[str], limit: int) -> None:
    heads = {by: by, "urls": "URLs", "pages": "pages"}
    heads |= {"in_language": f"in {', '.join(languages)}"} if languages else {}
    heads |= {"duplicates": "duplicates", "failed": "failed", "language": "top language"}
    show_table(list(heads.values()), ([row[name] for name in heads] for row in rows), 0)
    if not rows:
        say("No URL has been tried yet.")
    elif len(rows) == limit:
        say(f"These are the best {limit:,}. --limit 0 shows all.")


def _show(report: Report) -> None:
    from warcmill.archive import SUBSETS
    from warcmill.reports.standing import STANDINGS

    work = f"{counted(report['requests'], 'request')} ({size(report['bytes'])}), {counted(report['rounds'], 'round')}"
    say(f"{counted(report['urls'], 'URL')} known, {counted(report['pages'], 'page')} fetched: {work}", "bold")
    sections = {
        "URLs by state": report["states"],
        "URLs by standing (whether each will be fetched, and if not, why)": {
            STANDINGS[name]: count for name, count in report["standings"].items()
        },
        "Kept out by": report["excluded_by"],
        "Errors": report["errors"],
        "Hosts": {words: report["hosts"][name] for name, words in _HOSTS.items()},
    }
    width = len(f"{max(report['urls'], report['requests']):,}")
    for title, counts in sections.items():
        if any(counts.values()):
            heading(title)
            show_table([], ([f"{count:>{width},}", name] for name, count in counts.items() if count))
    if report["blocks"]:
        heading("Blocked by")
        blocks = ([one["host"], one["block"], one["urls"], one["example"], one["reason"]] for one in report["blocks"])
        show_table(["host", "with", "URLs", "for example", "reason"], blocks)
    if report["statuses"]:
        heading("Latest responses")
        show_facts({label: tally(report[name]) for name, label in _TALLIES.items()})
    for name, subsets in report["collections"].items():
        heading(f"Collection {name}")
        show_table([], ([one, counted(subsets[one]["files"], "file"), size(subsets[one]["bytes"])] for one in SUBSETS))
    heading("CrawlDB")
    facts = {"Version": report["version"], "Size": size(report["crawldb_bytes"]), "Next due": when(report["next_due"])}
    show_facts(facts | {"Segments not applied": report["pending_segments"] or None})
