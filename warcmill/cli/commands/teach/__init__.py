"""teach: an extraction rule from examples."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from warcmill.cli.options import Options, page_command

_WORDS = "Each page, followed by its values. NAME:TYPE=VALUE sets a type. With no values, fields are proposed."


@page_command
def teach(
    options: Options,
    words: Annotated[list[str], typer.Argument(metavar="URL-or-FILE [NAME=VALUE]...", help=_WORDS)],
    location: Annotated[
        str | None,
        typer.Option(
            "--dir", metavar="DIR", envvar="WARCMILL_DIR", help="The crawl that has the pages and keeps the rule."
        ),
    ] = None,
    file: Annotated[Path | None, typer.Option("--rules", metavar="FILE", help="Keep the extraction rule here.")] = None,
    origins: Annotated[list[str] | None, typer.Option("--url", metavar="URL", help="Where a file came from.")] = None,
    patterns: Annotated[
        list[str] | None, typer.Option("--pattern", metavar="PATTERN", help="Its pages, as in shop.example/product/*.")
    ] = None,
    listing: Annotated[
        bool | None, typer.Option("--listing/--detail", help="Many items on a page, or one. Default: a guess.")
    ] = None,
) -> None:
    """Learn an extraction rule from a page and the values on it."""
    from warcmill.cli.commands.teach import examples as teaching
    from warcmill.cli.commands.teach.summary import show_rules, show_trial
    from warcmill.cli.output import show_json, show_warning
    from warcmill.config import sources
    from warcmill.crawldb.crawl import SETTINGS
    from warcmill.items import saved_rules
    from warcmill.items.rules import parse_rules
    from warcmill.items.teach import Example, learn, misread
    from warcmill.reports.items.teaching import ArchivedPages, trial
    from warcmill.textfiles import read_text_file

    lessons = teaching.split_words(words)
    crawl = replace(options, folder=location).open(create=True) if location else None
    text = read_text_file(file, "extraction rules file") if file and file.exists() else ""
    known = saved_rules.saved(crawl.store) if crawl and not file else parse_rules(text, str(file))
    settings = crawl.settings if crawl else sources.build(options.choices())
    pages = teaching.read_pages([source for source, _ in lessons], origins or [], settings, crawl)
    examples = [Example(*page, values) for page, (_, values) in zip(pages, lessons, strict=True)]
    archive = ArchivedPages(crawl) if crawl else None
    if any(example.values for example in examples):
        rules = [learn(examples, known, listing=listing)]
    else:
        rules = teaching.proposed(pages, archive, known, listing)
    rules = [teaching.aimed(rule, patterns or []) for rule in rules]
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
    if options.as_json:
        show_json(report)
    elif report["saved"]:
        show_trial(report)
    else:
        show_rules(report)


def register(root: typer.Typer) -> None:
    root.command()(teach)
