"""extract: the items in a crawl's archive."""

from pathlib import Path
from typing import Annotated, Any

import typer

from warcmill.cli.options import Options, stage_command
from warcmill.errors import UsageError


@stage_command
def extract(
    options: Options,
    rules: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="A TOML file of extraction rules to save with the crawl and apply."),
    ] = None,
) -> None:
    """Find the items in every capture that has not been read with the present rules."""
    from warcmill.cli.output import show_json
    from warcmill.cli.stage import driving
    from warcmill.items import saved_rules
    from warcmill.items.recipe import Recipe
    from warcmill.items.rules import parse_rules
    from warcmill.jobs.extract import extract
    from warcmill.textfiles import read_text_file

    crawl = options.open()
    texts = {path: read_text_file(path, "extraction rules file") for path in rules or ()}
    # Nothing that is wrong may be saved.
    for path, text in texts.items():
        if not parse_rules(text, str(path)):
            raise UsageError(
                f"{path} has no [[rule]]. To drop saved rules, delete their file in the crawl's extraction-rules/."
            )
    for path, text in texts.items():
        saved_rules.save(crawl.store, path.name, text)
    Recipe.of(crawl).code_hash()
    with driving(crawl) as driver:
        report = extract(driver)
    (show_json if options.as_json else _show_extracted)(report)


def _show_extracted(report: dict[str, Any]) -> None:
    from warcmill.cli.output import counted, say, show_warning, tally

    if report["redone"]:
        say("The rules have changed, so every capture was read again.")
    if report["segments"]:
        types = f": {tally(report['types'])}" if report["types"] else ""
        say(f"Found {counted(report['items'], 'item')} on {counted(report['pages'], 'page')}{types}.")
    else:
        say(f"Nothing is new. The crawl has {counted(report['total_items'], 'item')}.")
    if report["unfinished"]:
        say(f"Not yet fetched, and so left out: {counted(len(report['unfinished']), 'segment')}.")
    for rule, pages in report["broken_rules"].items():
        say(f"The rule {rule} finds nothing on {counted(pages, 'page')} that its URL pattern fits.")
    if report["unusable"]:
        show_warning(f"{counted(report['unusable'], 'page')} could not be read, such as:")
    for example in report["examples"]:
        show_warning(f"{example['url']}: {example['reason']}")


def register(root: typer.Typer) -> None:
    root.command()(extract)
