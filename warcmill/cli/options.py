"""The options that commands share, and the crawl that they open."""

import functools
import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from warcmill.crawldb.crawl import Crawl

Command = Callable[..., None]
Json = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]


def _flag(metavar: str, meaning: str) -> Any:
    return Annotated[str | None, typer.Option(metavar=metavar, help=meaning, show_default=False)]


_SOURCES = {
    "config": Annotated[Path | None, typer.Option(metavar="FILE", help="A TOML file of settings.")],
    "assignments": Annotated[
        list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Any setting. May be repeated.")
    ],
}
_FOLDER = Annotated[
    str, typer.Option("--dir", metavar="DIR", envvar="WARCMILL_DIR", help="The crawl: a folder or s3://bucket/prefix.")
]
# Each sets the setting of its name, unless _SETTING_OF says otherwise. The settings check the values.
_FLAGS = {
    "scope": _flag("host|domain|any", "Stay on the seeds' hosts, their domains (default), or nowhere in particular."),
    "rounds": _flag("N", "End this run after N rounds."),
    "max_pages": _flag("N", "End this run after N pages."),
    "max_time": _flag("TIME", "End this run after this time, such as 30m."),
    "depth": _flag("N", "Go at most N links from a seed."),
    "collection": _flag("NAME", "The name under crawl-data/. Default: the last one, at first main."),
    "delay": _flag("TIME", "From a response to the next request to that host. Default: 2s."),
    "ip_delay": _flag("TIME", "Between request starts on one address. Default: a tenth of --delay."),
    "agent": _flag("NAME", "Our name in robots.txt and the User-Agent. Default: warcmill."),
    "contact": _flag("URL-or-EMAIL", "Where webmasters can complain. --scope any needs it."),
    "timeout": _flag("TIME", "For a whole request. Default: 60s."),
    "max_bytes": _flag("SIZE", "For a decoded body. Default: 5MiB."),
    "allow_private": Annotated[
        bool | None, typer.Option(help="Allow loopback and private addresses.", show_default=False)
    ],
    "requisites": Annotated[
        bool | None, typer.Option(help="Also fetch each page's images, styles and scripts.", show_default=False)
    ],
    "render": Annotated[
        bool | None, typer.Option(help="Render pages that are empty shells in Chromium.", show_default=False)
    ],
    "continuous": Annotated[
        bool | None, typer.Option("--continuous", help="Go on in short rounds, polling feeds and hubs.")
    ],
    "segments": _flag("N", "Generate N segments in one pass. Default: 1."),
    "master": _flag("URL", "The Spark master, such as spark://host:7077 or yarn. Default: this machine."),
}
_SETTING_OF = {"master": "spark.master", "render": "render.shells"}


@dataclass(frozen=True)
class Options:
    folder: str
    config: Path | None
    assignments: list[str]
    flags: dict[str, Any]
    as_json: bool

    def choices(self) -> dict[str, Any]:
        from warcmill.config import sources

        choices = sources.from_file(self.config) if self.config else {}
        choices |= sources.from_assignments(self.assignments)
        for name, value in self.flags.items():
            choices |= sources.checked({_SETTING_OF.get(name, name): value}, f"--{name.replace('_', '-')}")
        return choices

    def open(self, *, create: bool = False) -> "Crawl":
        from warcmill.crawldb.crawl import Crawl

        return Crawl.open(self.folder, self.choices(), create=create)


def _taking(flags: Mapping[str, Any], *, folder: bool = True) -> Callable[[Command], Command]:
    """Gives a command the shared options, gathered in its first parameter."""

    def keyword(name: str, annotation: Any, default: Any = None) -> inspect.Parameter:
        return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation)

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def with_options(config: Path | None, assignments: list[str] | None, as_json: bool, **rest: Any) -> None:
            given = {name: value for name in flags if (value := rest.pop(name)) is not None}
            options = Options(rest.pop("folder") if folder else "", config, assignments or [], given, as_json)
            command(options, **rest)

        own = list(inspect.signature(command).parameters.values())[1:]
        parameters = [
            *([keyword("folder", _FOLDER, inspect.Parameter.empty)] if folder else []),
            *(parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY) for parameter in own),
            *(keyword(name, annotation) for name, annotation in {**flags, **_SOURCES}.items()),
            keyword("as_json", Json, False),
        ]
        with_options.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        with_options.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return with_options

    return decorate


stage_command = _taking(_FLAGS)
crawl_command = _taking({})
"""For a command that works on a stored crawl and runs no stage."""
_FOR_PAGES = ("delay", "ip_delay", "agent", "contact", "timeout", "max_bytes", "allow_private", "render")
page_command = _taking({name: _FLAGS[name] for name in _FOR_PAGES}, folder=False)
"""For a command that may fetch a page and has no crawl."""
settings_command = _taking({}, folder=False)
