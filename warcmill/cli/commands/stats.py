"""stats: the crawl in numbers."""

from typing import Annotated, Any, Literal

import typer

from warcmill.cli.options import Options, crawl_command

_HOSTS = {
    "known": "known",
    "tried": "tried",
    "host_paused": "paused",
    "set_aside": "set aside for their Crawl-delay",
    "robots_deferred": "with no readable robots.txt",
    "no_dns": "with no address in DNS",
    "private_address": "on private addresses",
    "opted_out": "opted out",
}


@crawl_command
def stats(
    options: Options,
    by: Annotated[Literal["host", "domain"] | None, typer.Option(help="List what each has yielded.")] = None,
    language: Annotated[
        list[str] | None,
        typer.Option(metavar="CODE", help="Count the pages in this language, such as de, by host. May be repeated."),
    ] = None,
    limit: Annotated[int, typer.Option(min=0, max=10**9, metavar="N", help="Rows for --by; 0 for all.")] = 50,
) -> None:
    """Count URLs, pages, errors, rules and traps, languages, hosts and files."""
    from warcmill.cli.output import show_json
    from warcmill.languages import language_codes
    from warcmill.reports import stats

    if not (by or language):
        (show_json if options.as_json else _show)(stats.stats(options.open()))
        return
    languages = language_codes(language or ())
    rows = stats.yields(options.open(), by or "host", languages, limit)
    if options.as_json:
        show_json(rows)
    else:
        _show_yields(rows, by or "host", languages, limit)


def _show_yields(rows: list[dict[str, Any]], by: str, languages: list[str], limit: int) -> None:
    from warcmill.cli.output import say, show_table

    heads = {by: by, "urls": "URLs", "pages": "pages"}
    heads |= {"in_language": f"in {', '.join(languages)}"} if languages else {}
    heads |= {"duplicates": "duplicates", "failed": "failed", "language": "top language"}
    show_table(list(heads.values()), ([row[name] for name in heads] for row in rows), 0)
    if not rows:
        say("No URL has been tried yet.")
    elif len(rows) == limit:
        say(f"These are the best {limit:,}. --limit 0 shows all.")


def _show(report: dict[str, Any]) -> None:
    from warcmill.archive import SUBSETS
    from warcmill.cli.output import counted, heading, say, show_facts, show_table, size, tally, when
    from warcmill.reports.standing import STANDINGS

    work = f"{counted(report['requests'], 'request')} ({size(report['bytes'])}), {counted(report['rounds'], 'round')}"
    say(f"{counted(report['urls'], 'URL')} known, {counted(report['pages'], 'page')} fetched: {work}", "bold")
    sections = {
        "URLs by state": report["states"],
        "URLs by what comes next": {STANDINGS[name]: count for name, count in report["standings"].items()},
        "Kept out by": report["excluded_by"],
        "Errors": report["errors"],
        "Hosts": {words: report["hosts"][name] for name, words in _HOSTS.items()},
    }
    width = len(f"{max(report['urls'], report['requests']):,}")
    for title, counts in sections.items():
        if any(counts.values()):
            heading(title)
            show_table([], ([f"{count:>{width},}", name] for name, count in counts.items() if count))
    names = ("statuses", "languages", "mime_types", "signals", "kinds", "duplicates", "verdicts")
    if report["statuses"]:
        heading("Latest answers")
        show_facts({name.removeprefix("mime_").capitalize(): tally(report[name]) for name in names})
    for name, subsets in report["collections"].items():
        heading(f"Collection {name}")
        show_table([], ([one, counted(subsets[one]["files"], "file"), size(subsets[one]["bytes"])] for one in SUBSETS))
    heading("CrawlDB")
    facts = {"Version": report["version"], "Size": size(report["crawldb_bytes"]), "Next due": when(report["next_due"])}
    show_facts(facts | {"Segments not applied": report["pending_segments"] or None})


def register(root: typer.Typer) -> None:
    root.command()(stats)
