"""inspect: one page as the crawler sees it."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from warcmill.cli.options import Options, Report, argument, flag, option, page_command
from warcmill.cli.output import heading, say, show_facts, show_table, show_warning, size
from warcmill.cli.page_arguments import NO_URL, is_file, seed_of, url_of
from warcmill.errors import UsageError
from warcmill.textfiles import read_text_file

if TYPE_CHECKING:
    from warcmill.items.rules import Rule

_LINES_SHOWN = 25


@page_command
def inspect(
    options: Options,
    source: Annotated[str, argument("URL-or-FILE", "A URL, or a saved page, which may be gzipped.")],
    url: Annotated[str | None, option("URL", "Where the file came from.", "--url")] = None,
    whole: Annotated[bool, flag("--all", "Show every link and all the text.")] = False,
    thorough: Annotated[bool, flag("--thorough", "Find main_text by a slower, more accurate method.")] = False,
    file: Annotated[Path | None, option("FILE", "Extraction rules to apply.", "--rules")] = None,
    location: Annotated[str | None, option("DIR", "Use this crawl's settings, opt-outs and rules.", "--dir")] = None,
) -> None:
    """Show one page's title, charset, language, links and text, with no crawl."""
    from warcmill.crawldb import optouts
    from warcmill.fetch.single_page import fetch_pages, html_of, load_page
    from warcmill.items import saved_rules
    from warcmill.items.rules import parse_rules
    from warcmill.reports.inspect import describe

    crawl = replace(options, folder=location).open() if location else None
    settings = crawl.settings if crawl else options.settings()
    rules = parse_rules(read_text_file(file, "extraction rules file"), str(file)) if file else []
    rules += saved_rules.saved(crawl.store) if crawl and not file else []
    if is_file(source) and options.flags.get("render"):
        raise UsageError("--render needs the page's scripts, which a saved file lacks. Give the page's URL.")
    if is_file(source):
        page = load_page(settings, Path(source), url_of(url) if url else NO_URL)
    elif url:
        raise UsageError(
            f"--url says where a saved file came from, and there is no file {source}. Give one of the two."
        )
    else:
        (page,) = fetch_pages(settings, [seed_of(source)], optouts.hosts(crawl.store) if crawl else frozenset())
    report = describe(settings, page, thorough=thorough, crawl=crawl)
    if rules or file:
        _add_rule_items(report, rules, html_of(page.response))
    if any(link["url"].startswith(NO_URL) for link in report["links"]):
        show_warning(f"Relative links are shown under {NO_URL}. Say where the file came from with --url.")
    options.show(report, lambda report: _show(report, None if whole else _LINES_SHOWN))


def _add_rule_items(report: Report, rules: "list[Rule]", html: str) -> None:
    from warcmill.items.rules import apply_rules, combined

    applied = apply_rules(rules, html, report["url"])
    report["items"] = combined(applied.items, report["items"])
    for name in applied.broken:
        show_warning(f"The rule {name} is for this URL, and finds too few of its fields here.")
    if not any(rule.fits(report["url"]) for rule in rules):
        is_file_alone = report["url"] == NO_URL
        show_warning("No rule is for this URL." + " Say where the file came from with --url." * is_file_alone)


def _show(report: Report, limit: int | None) -> None:
    say(report["url"], "bold")
    cut = f", cut short ({report['truncated']})" if report["truncated"] else ""
    show_facts(
        {
            "Status": report["status"],
            "Blocked": report["block"] and f"{report['block']}; a crawl does not take this for the page",
            "Redirected from": report["redirects"],
            "Type": f"{report['mime']}, {size(report['bytes'])}{cut}",
            **{name.capitalize(): report[name] for name in ("title", "charset", "canonical", "signals", "topic")},
            "Language": ", ".join(report["languages"]),
            "Parse error": report["parse_error"],
            "Browser": report["rendering"],
            "Kept out by": report["excluded_by"],
        }
    )
    sections = {
        "Items": [row for item in report["items"] for row in _item_rows(item)],
        "Meta": [[name, content] for name, content in sorted(report["meta"].items())],
        "Links": [[link["url"], link["anchor"], _remark(link)] for link in report["links"]],
        "Text": [[line] for line in report["text"].splitlines()],
    }
    for title, rows in sections.items():
        if rows:
            heading(title)
            show_table([], rows[:limit])
        if limit and len(rows) > limit:
            say(f"  and {len(rows) - limit:,} more; --all shows them", "dim")


def _item_rows(item: Report) -> list[list[str]]:
    from warcmill.reports.items.sheets import readable

    rows = [["", name, readable(item[name]), f"({method})"] for name, method in item["methods"].items()]
    for row in rows[:1]:
        row[0] = item["type"]
    return rows


def _remark(link: Report) -> str:
    if link["excluded_by"]:
        return f"(kept out by {link['excluded_by']})"
    return "" if link["kind"] == "link" else f"({link['kind']})"
