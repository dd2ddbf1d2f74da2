"""The public surface, a name to a line. `make docs` adds new names to tests/surface.txt, and removes none."""

import dataclasses
import inspect
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa
import typer

import warcmill
from scripts.outputs import output_names
from warcmill.archive.index import columnar
from warcmill.cli.app import app
from warcmill.cli.usage import choices
from warcmill.config.sources import FIELDS, SITE_FIELDS
from warcmill.jobs.export import columns
from warcmill.reports import tables
from warcmill.server.app import ROUTES

ROOT = Path(__file__).resolve().parents[1]
PROMISED = ROOT / "tests/surface.txt"
SCHEMAS: dict[str, pa.Schema] = {**tables.SCHEMAS, "export": columns.SCHEMA, "cc-index": columnar.SCHEMA}
# warcmill's own readers fill these in, and a plug-in has no use for them.
_NOT_PUBLIC = ("ParsedPage.codec", "ParsedPage.languages", "ParsedPage.html_metadata")
_FOR_THE_BROWSER = ("/teach", "/teach/page")


def commands(group: Any = None, path: str = "warcmill") -> Iterator[tuple[str, Any]]:
    group = group or typer.main.get_command(app)
    for name in group.list_commands(None):
        command = group.commands[name]
        if hasattr(command, "commands"):
            yield from commands(command, f"{path} {name}")
        else:
            yield f"{path} {name}", command


def script_flags() -> list[str]:
    return re.findall(r"(?m)^  (--[\w-]+)", (ROOT / "scripts/crawl.sh").read_text())


def job_files() -> list[str]:
    return sorted(file.name for file in ROOT.glob("jobs/*.py"))


def variables() -> list[str]:
    sources = (file.read_text() for file in ROOT.glob("warcmill/cli/**/*.py"))
    return sorted({name for source in sources for name in re.findall(r'"(WARCMILL_[A-Z_]+)"', source)})


def routes() -> list[str]:
    return [
        f"{method} {route.path_format}"
        for route in ROUTES
        for method in sorted(route.methods or ())
        if method != "HEAD" and route.path not in _FOR_THE_BROWSER
    ]


def exports() -> Iterator[tuple[str, list[str] | None]]:
    """Each name with its parameters, if users call it."""
    for name in warcmill.__all__:
        thing = getattr(warcmill, name)
        is_called = inspect.isfunction(thing) or thing is warcmill.Crawl
        yield name, _parameters(thing) if is_called else None
        if inspect.isclass(thing):
            fields = [field.name for field in dataclasses.fields(thing)] if dataclasses.is_dataclass(thing) else []
            for member in dict.fromkeys([*fields, *vars(thing)]):
                if not member.startswith("_") and f"{name}.{member}" not in _NOT_PUBLIC:
                    value = getattr(thing, member, None)
                    yield f"{name}.{member}", _parameters(value) if inspect.isfunction(value) else None


def _parameters(function: Callable[..., Any]) -> list[str]:
    return [name for name in inspect.signature(function).parameters if name != "self"]


def surface() -> Iterator[str]:
    for name, command in commands():
        yield f"command {name}"
        words = [word for parameter in command.params for word in parameter.opts + parameter.secondary_opts]
        flags = [word for word in words if word.startswith("-")]
        # `train` reads two flags itself, and names them only in its usage line.
        yield from (f"flag {name} {flag}" for flag in flags + re.findall(r"--[\w-]+", command.options_metavar or ""))
        yield from (f"argument {name} {number + 1}" for number in range(len(words) - len(flags)))
        yield from (f"choice {name} {each.opts[0]} {choice}" for each in command.params for choice in choices(each))
    yield from (f"output {command} {name}" for command, names in output_names().items() for name in names)
    yield from (f"flag crawl.sh {flag}" for flag in script_flags())
    yield from (f"job {name}" for name in job_files())
    yield from (f"variable {name}" for name in variables())
    yield from (f"setting {name}" for name in FIELDS | SITE_FIELDS)
    yield from (f"route {route}" for route in routes())
    for name, parameters in exports():
        yield f"export {name}"
        yield from (f"parameter {name} {number} {parameter}" for number, parameter in enumerate(parameters or (), 1))
    yield from (f"column {table}.{field.name} {field.type}" for table, schema in SCHEMAS.items() for field in schema)


def promised() -> set[str]:
    return set(PROMISED.read_text().splitlines())


if __name__ == "__main__":
    PROMISED.write_text("".join(f"{line}\n" for line in sorted(promised() | set(surface()))))
