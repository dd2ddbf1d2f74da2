"""teach: an extraction rule from examples."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

from warcmill.cli.options import Options, Report, Words, argument, flag, option, page_command, repeated
from warcmill.cli.output import counted, heading, say, show_table, show_warning
from warcmill.cli.page_arguments import NO_URL
from warcmill.textfiles import read_text_file

_ROWS_SHOWN = 5
_MAX_CELL_WIDTH = 60
_WORDS = "Each page, followed by its values. NAME:TYPE=VALUE sets a type. With no values, fields are proposed."


@page_command
def teach(
    options: Options,
    words: Annotated[list[str], argument("URL-or-FILE [NAME=VALUE]...", _WORDS)],
    location: Annotated[
        str | None, option("DIR", "The crawl that has the pages and keeps the rule.", "--dir", envvar="WARCMILL_DIR")
    ] = None,
    file: Annotated[Path | None, option("FILE", "Save the rule in this file.", "--rules")] = None,
    origins: Annotated[Words, option("URL", "Where a file came from.", "--url")] = None,
    patterns: Annotated[
        Words, repeated("PATTERN", "The rule's pages, as in shop.example/product/*.", "--pattern")
    ] = None,
    listing: Annotated[
        bool | None, flag("--listing/--detail", "Many items on a page, or one. Default: a guess.")
    ] = None,
) -> None:
    """Learn an extraction rule from a page and the values on it.

    Example: warcmill teach https://shop.example/kettle name="Blue kettle" price=19.99 --dir my-crawl
    """
    from warcmill.cli.commands.teach import examples as teaching
    from warcmill.crawldb.crawl import SETTINGS
    from warcmill.items import saved_rules
    from warcmill.items.rules import parse_rules
    from warcmill.items.teach import Example, learn, misread
    from warcmill.reports.items.teaching import ArchivedPages, trial

    lessons = teaching.split_words(words)
    crawl = replace(options, folder=location).open(create=True) if location else None
    text = read_text_file(file, "extraction rules file") if file and file.exists() else ""
    known = saved_rules.saved(crawl.store) if crawl and not file else parse_rules(text, str(file))
    settings = crawl.settings if crawl else options.settings()
    pages = teaching.read_pages([source for source, _ in lessons], origins or [], settings, crawl)
    examples = [Example(*page, values) for page, (_, values) in zip(pages, lessons, strict=True)]
    archive = ArchivedPages(crawl) if crawl else None
    if any(example.values for example in examples):
        rules = [learn(examples, known, listing=listing)]
    else:
        rules = teaching.propose_rules(pages, archive, known, listing)
    rules = [teaching.with_patterns(rule, patterns or []) for rule in rules]
    report = trial(rules, pages, archive)
    report["warnings"] = [warning for rule in rules for warning in misread(rule, examples)]
    if file:
        teaching.add_to_file(file, text, rules)
        report["saved"] = [str(file)]
    else:
        report["saved"] = [crawl.store.url(saved_rules.keep(crawl.store, rule)) for rule in rules] if crawl else []
        if crawl and not crawl.store.exists(SETTINGS):
            report["warnings"].append(f"There is no crawl in {crawl.store.location} yet. The rule waits there for one.")
    for warning in report["warnings"]:
        show_warning(warning)
    options.show(report, _show_saved if report["saved"] else _show_unsaved)


def _show_saved(report: Report) -> None:
    """Print the saved rules, with the items that they find on the examples and on other pages."""
    for rule in report["rules"]:
        kind = "an item from each record of a listing" if rule["listing"] else "one item from each page"
        say(f"{rule['name']}: {kind} at {', '.join(rule['url'])}", "bold")
        others, fields = rule["others"], list(rule["fields"])
        _show_items("From the example" + "s" * (len(rule["examples"]) > 1), fields, rule["examples"])
        if others:
            given = [page for page in others if page["items"]]
            _show_items(f"From {len(given)} of {counted(len(others), 'other page')} tried", fields, given, 2)
        say()
    say(f"Saved in {', '.join(report['saved'])}.")


def _show_unsaved(report: Report) -> None:
    """Print unsaved rules as a rules file, with the items that they find as comments."""
    print(report["toml"])
    for rule in report["rules"]:
        items = [item for page in rule["examples"] for item in page["items"]]
        say(f"# {rule['name']} gives {counted(len(items), 'item')} here.", "dim")
        for item in items[:_ROWS_SHOWN]:
            say("#   " + "  ".join(f"{name}: {_cell(item[name])}" for name in rule["fields"]), "dim")
    say("# warcmill has not saved this. With --dir DIR, teach keeps it with that crawl.", "dim")


def _show_items(title: str, fields: list[str], pages: list[Report], most: int = _ROWS_SHOWN) -> None:
    heading(f"{title}: {counted(sum(len(page['items']) for page in pages), 'item')}")
    rows = [
        [*(_cell(item[name]) for name in fields), "" if number else page["url"].removeprefix(NO_URL)]
        for page in pages[:_ROWS_SHOWN]
        for number, item in enumerate(page["items"][:most])
    ]
    if rows:
        show_table([*fields, "page"], rows)


def _cell(value: object) -> str:
    from warcmill.reports.items.sheets import readable

    text = readable(value) or "-"
    return text if len(text) <= _MAX_CELL_WIDTH else f"{text[: _MAX_CELL_WIDTH - 1]}…"
