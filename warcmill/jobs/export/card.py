"""An export's data card: what it holds, how it was made, and what was dropped and why."""

import json
import re
import time
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from typing import Any

from warcmill import __version__
from warcmill.jobs.export.columns import Columns
from warcmill.jobs.export.selection import REASONS
from warcmill.jobs.export.tasks import Counts, Export

_BREAKDOWNS = {"language": "languages", "domain": "domains", "licence": "licences", "signals": "signals"}
_CHANGES = ("new", "changed", "removed")
_UNJUDGED = "The quality rules are for English. Documents in other languages, kept unchecked: {:,}."
LISTED = 25


def make_card(export: Export, version: int, counts: Counts) -> dict[str, Any]:
    """The data card, from the counts of an export's tasks."""

    def commonest(table: str) -> dict[str, int]:
        own = [(name, number) for (kind, name), number in counts.items() if kind == table]
        return dict(sorted(own, key=lambda pair: (-pair[1], pair[0]))[:LISTED])

    dropped = {reason: counts["dropped", reason] for reason in REASONS if counts["dropped", reason]}
    return {
        "software": f"warcmill {__version__}",
        "created": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()),
        "agent": export.crawl.settings.user_agent,
        "crawldb_version": version,
        "format": export.output.format,
        "selection": asdict(export.selection),
        "pages": counts["total", "documents"] + sum(dropped.values()),
        "documents": counts["total", "documents"],
        "characters": counts["total", "characters"],
        "chunks": counts["total", "rows"] if export.selection.chunk else None,
        "tokens": counts["total", "tokens"] if export.selection.tokenizer else None,
        "unjudged": counts["total", "unjudged"] if export.selection.quality else None,
        "changes": {name: counts["change", name] for name in _CHANGES} if export.selection.since else None,
        "dropped": dropped,
        **{name: commonest(table) for table, name in _BREAKDOWNS.items()},
    }


def remarks(card: dict[str, Any]) -> Iterator[str]:
    """A sentence for each count that only some exports have."""
    yield from (f"{name.title()}: {card[name]:,}." for name in ("chunks", "tokens") if card[name] is not None)
    if changes := card["changes"]:
        counts = ", ".join(f"{number:,} {name}" for name, number in changes.items())
        yield f"Against the earlier corpus: {counts}." + (
            " The folder `removed` lists those." if changes["removed"] else ""
        )


def as_markdown(card: dict[str, Any], columns: Columns) -> str:
    """The card as a README, with the front matter by which Hugging Face's `datasets` finds the files."""
    sections = [
        "---\nconfigs:\n- config_name: default\n  data_files: data/*\n---",
        "# Web corpus",
        f"{card['documents']:,} documents with {card['characters']:,} characters, from {card['pages']:,} captured "
        f"pages. Exported on {card['created']} by {card['software']} from version {card['crawldb_version']} of the "
        f"CrawlDB. The crawler was {_literal(card['agent'])}.",
        *remarks(card),
        *([_UNJUDGED.format(card["unjudged"])] if card["unjudged"] else []),
        "Languages and licences were detected by program. The pages remain their authors' property.",
        "## Dropped\n\nA page counts under the first reason that applies.",
        _table(
            ("reason", "pages", "meaning"), ((name, f"{n:,}", REASONS[name]) for name, n in card["dropped"].items())
        ),
        "## Selection",
        _table(("option", "value"), ((name, _literal(json.dumps(value))) for name, value in card["selection"].items())),
    ]
    for table, name in _BREAKDOWNS.items():
        rows = ((_literal(value), f"{number:,}") for value, number in card[name].items())
        sections += f"## Commonest {name}", _table((table, "documents"), rows)
    sections += "## Columns", _table(("column", "meaning"), ((name, words) for name, (_, words) in columns.items()))
    return "\n\n".join(sections) + "\n"


def _literal(text: str) -> str:
    """Some of it was crawled, and must not become markup."""
    return "`" + re.sub(r"[`|\n]", "?", text) + "`"


def _table(heads: tuple[str, ...], rows: Iterable[tuple[str, ...]]) -> str:
    lines = [heads, ("---",) * len(heads), *rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines) if len(lines) > 2 else "None."
