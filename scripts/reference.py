"""Writes docs/reference/commands.md from the commands and settings themselves. `make docs` runs it."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

from scripts import surface
from scripts.outputs import output_names
from warcmill.cli.usage import description, signature
from warcmill.config.examples import shown_default
from warcmill.config.sources import FIELDS, SITE_FIELDS

PAGE = surface.ROOT / "docs/reference/commands.md"
_OPENING = """# Reference

Made from the code by `make docs`. Every name here keeps working in later releases, and so do the
[stored files](../../crawldb/README.md), the [extraction rules' format](../guides/teach.md) and the plug-ins'
signatures. Later releases may add names. Modules below `warcmill`, text that is printed for people and the
dashboard's HTML may change.

Exit status is 0 for done, 1 for failed and 2 for wrong usage or configuration. `crawl --strict` also uses 3. A `TIME`
is a duration, such as `90` or `2h`; a `WHEN` is a date or time in UTC, such as `2027-01-31T09:00`.
`warcmill help COMMAND` prints a command's options.
The shared options may come before or after the command.
"""
_EVERYWHERE = ("--dir", "--config", "--set", "--json", "--verbose")


def _row(*cells: str) -> str:
    return "| " + " | ".join(cell.replace("|", "\\|").replace("\n", " ") for cell in cells) + " |"


def _parameter(parameter: Any) -> str:
    return _row(f"`{signature(parameter)}`", description(parameter))


def reference() -> Iterator[str]:
    commands = dict(surface.commands())
    shared = {p.opts[0]: _parameter(p) for p in commands["warcmill inject"].params if p.opts[0].startswith("-")}
    yield _OPENING
    yield "## Shared options\n"
    everywhere = ", ".join(f"`{name}`" for name in _EVERYWHERE)
    yield f"Every stage takes these. Other commands take {everywhere} where they apply.\n"
    yield from ("| option | |", "| --- | --- |", *shared.values())
    yield "\n## Commands"
    for name, command in commands.items():
        yield f"\n### {name}\n\n{' '.join(command.help.split())}"
        rows = [_parameter(parameter) for parameter in command.params if not parameter.hidden]
        is_stage = set(shared.values()) <= set(rows)
        common = shared.values() if is_stage else [shared[option] for option in _EVERYWHERE]
        if own := [row for row in rows if row not in common]:
            yield from ("\n| | |", "| --- | --- |", *own)
    yield from ("\n## Settings\n", "| setting | default | |", "| --- | --- | --- |")
    for name, field in (FIELDS | SITE_FIELDS).items():
        default = "" if field.default is None else f"`{json.dumps(shown_default(field))}`"
        yield _row(f"`{name}`", default, field.description or "")
    yield from _names()


def _names() -> Iterator[str]:
    yield "\n## Output\n\nThe keys or columns that a command prints. `a[].b` is a key of each object in the list `a`.\n"
    yield from ("| command | names |", "| --- | --- |")
    yield from (_row(f"`{command}`", _listed(names)) for command, names in output_names().items())
    yield f"\n## Scripts\n\nFor spark-submit, in `jobs/`: {_listed(surface.job_files())}.\n"
    yield f"The options of [`scripts/crawl.sh`](../guides/cluster.md): {_listed(surface.script_flags())}.\n"
    yield f"Environment variables: {_listed(surface.variables())}."
    yield "\n## Routes\n\nOf `warcmill serve`."
    yield "See [the dashboard](../guides/dashboard.md) and [indexes](../guides/indexes.md).\n"
    yield _listed(surface.routes())
    yield "\n## Python\n\nWhat `import warcmill` gives. See [python.md](../guides/python.md).\n"
    yield _listed(name if given is None else f"{name}({', '.join(given)})" for name, given in surface.exports())
    yield "\n## Columns\n\nSee [the tables](../../crawldb/README.md),"
    yield "[export](../guides/export.md) and [indexes](../guides/indexes.md).\n"
    yield from ("| table | columns |", "| --- | --- |")
    yield from (_row(table, _listed(schema.names)) for table, schema in surface.SCHEMAS.items())


def _listed(names: Iterable[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


if __name__ == "__main__":
    PAGE.write_text("".join(f"{line}\n" for line in reference()))
