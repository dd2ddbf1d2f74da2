"""extract: the items in a crawl's archive."""

from pathlib import Path
from typing import Annotated

from warcmill.cli.options import Options, Report, repeated, stage_command
from warcmill.cli.output import counted, say, show_warning, tally
from warcmill.errors import UsageError
from warcmill.textfiles import read_text_file


@stage_command
def extract(
    options: Options,
    rules: Annotated[list[Path] | None, repeated("FILE", "A TOML file of extraction rules to save and apply.")] = None,
) -> None:
    """Extract items, such as products and articles, from the captures that the current rules have not seen."""
    from warcmill.cli.stage import open_driver
    from warcmill.items import saved_rules
    from warcmill.items.recipe import Recipe
    from warcmill.items.rules import parse_rules
    from warcmill.jobs.extract import extract

    crawl = options.open()
    texts = {path: read_text_file(path, "extraction rules file") for path in rules or ()}
    # Check every file before saving any.
    for path, text in texts.items():
        if not parse_rules(text, str(path)):
            raise UsageError(
                f"{path} has no [[rule]]. To drop saved rules, delete their file in the crawl's extraction-rules/."
            )
    for path, text in texts.items():
        saved_rules.save(crawl.store, path.name, text)
    Recipe.of(crawl).code_hash()  # loads the plug-ins, so that a broken one fails before Spark starts
    with open_driver(crawl) as driver:
        report = extract(driver)
    options.show(report, _show_extracted)


def _show_extracted(report: Report) -> None:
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
