"""What `teach` has learnt, on a terminal."""

from typing import Any

from warcmill.cli.output import counted, heading, say, show_table
from warcmill.cli.page_arguments import NO_URL
from warcmill.reports.items.cells import readable

_ROWS_SHOWN = 5
_WIDEST_CELL = 60


def show_trial(report: dict[str, Any]) -> None:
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


def show_rules(report: dict[str, Any]) -> None:
    """As a rules file, with what they gave as its closing comments."""
    print(report["toml"])
    for rule in report["rules"]:
        items = [item for page in rule["examples"] for item in page["items"]]
        say(f"# {rule['name']} gives {counted(len(items), 'item')} here.", "dim")
        for item in items[:_ROWS_SHOWN]:
            say("#   " + "  ".join(f"{name}: {_cell(item[name])}" for name in rule["fields"]), "dim")
    say("# warcmill has not saved this. With --dir DIR, teach keeps it with that crawl.", "dim")


def _show_items(title: str, fields: list[str], pages: list[dict[str, Any]], most: int = _ROWS_SHOWN) -> None:
    heading(f"{title}: {counted(sum(len(page['items']) for page in pages), 'item')}")
    rows = [
        [*(_cell(item[name]) for name in fields), "" if number else page["url"].removeprefix(NO_URL)]
        for page in pages[:_ROWS_SHOWN]
        for number, item in enumerate(page["items"][:most])
    ]
    if rows:
        show_table([*fields, "page"], rows)


def _cell(value: Any) -> str:
    text = readable(value) or "-"
    return text if len(text) <= _WIDEST_CELL else f"{text[: _WIDEST_CELL - 1]}…"
