"""The options that commands share, and the crawl that they open."""

import functools
import inspect
import logging
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from warcmill.cli.logs import set_verbose
from warcmill.cli.output import say, show_json
from warcmill.errors import UsageError, WarcmillError

if TYPE_CHECKING:
    from warcmill.config.settings import Settings
    from warcmill.crawldb.crawl import Crawl
    from warcmill.jobs.driver import Driver

Command = Callable[..., None]
Report = dict[str, Any]
Words = list[str] | None

logger = logging.getLogger(__name__)


def argument(metavar: str, meaning: str) -> Any:
    """Declare a positional argument. `metavar` is shown as it is, so an optional one needs its own brackets."""
    return typer.Argument(metavar=metavar, help=meaning)


def option(metavar: str, meaning: str, *names: str, **settings: Any) -> Any:
    """Declare an option that takes a value. Without `names`, it is named after its parameter."""
    return typer.Option(*names, metavar=metavar, help=meaning, **settings)


def repeated(metavar: str, meaning: str, *names: str) -> Any:
    """Declare an option that may be given several times."""
    return option(metavar, f"{meaning} May be repeated.", *names)


def flag(name: str, meaning: str) -> Any:
    """Declare an option that takes no value."""
    return typer.Option(name, help=meaning)


Json = Annotated[bool, flag("--json", "Print the result as JSON.")]
Csv = Annotated[bool, flag("--csv", "Print the rows as CSV that is safe to open in a spreadsheet.")]
Verbose = Annotated[bool, typer.Option("--verbose", callback=set_verbose, help="Log each step to standard error.")]
Overwrite = Annotated[bool, flag("--overwrite", "Replace the output if it exists.")]
Seeds = Annotated[
    list[str] | None, argument("[SEEDS]...", "URLs, or lists of them: files, folders, s3:// or https://.")
]
Segments = Annotated[Words, argument("[SEGMENT]...", "Default: the oldest that waits for this stage.")]
AllSegments = Annotated[bool, flag("--all", "Take every segment that waits for this stage.")]
Recrawl = Annotated[bool, flag("--recrawl", "First make every known URL due now.")]
RetryFailed = Annotated[bool, flag("--retry-failed", "Retry failed URLs and hosts now. A Retry-After is still obeyed.")]
Master = Annotated[
    str | None, option("URL", "The Spark master, such as yarn, or none to run without Java. Default: this machine.")
]


def _setting(metavar: str, meaning: str) -> Any:
    return Annotated[str | None, option(metavar, meaning)]


_SOURCES = {
    "config": Annotated[Path | None, option("FILE", "A TOML file of settings. `warcmill init` writes one.")],
    "assignments": Annotated[
        list[str] | None, repeated("KEY=VALUE", "Any setting, as in fetch.time_limit=5m.", "--set")
    ],
}
_FOLDER = Annotated[str, option("DIR", "The crawl: a folder or s3://bucket/prefix.", "--dir", envvar="WARCMILL_DIR")]
# Each sets the setting of its name, unless _SETTING_OF says otherwise. The settings check the values.
_FLAGS = {
    "scope": _setting(
        "prefix|host|domain|any", "Stay in the seeds' folders, hosts or domains, or go anywhere. Default: domain."
    ),
    "include_url": Annotated[Words, repeated("GLOB", "Fetch only pages that match, such as '/docs/*'.")],
    "exclude_url": Annotated[Words, repeated("GLOB", "Fetch no page that matches, such as '*.pdf'.")],
    "rounds": _setting("N", "End this run after N rounds of generate, fetch and updatedb."),
    "max_pages": _setting("N", "End this run after N pages."),
    "max_time": _setting("TIME", "End this run after this time, such as 30m."),
    "depth": _setting("N", "Go at most N links from a seed."),
    "collection": _setting("NAME", "The archive's folder under crawl-data/. Default: the last one used, or main."),
    "delay": _setting("TIME", "The pause between a response and the next request to that host. Default: 2s."),
    "ip_delay": _setting("TIME", "The time between requests to one IP address. Default: a tenth of --delay."),
    "agent": _setting("NAME", "The crawler's name in robots.txt and the User-Agent. Default: warcmill."),
    "contact": _setting("URL-or-EMAIL", "Where webmasters can reach you. Required with --scope any."),
    "timeout": _setting("TIME", "The time limit for a whole request. Default: 60s."),
    "max_bytes": _setting("SIZE", "Truncate a body at this size, after decompression. Default: 5MiB."),
    "allow_private": Annotated[bool | None, typer.Option(help="Allow loopback and private IP addresses.")],
    "requisites": Annotated[bool | None, typer.Option(help="Also fetch each page's images, styles and scripts.")],
    "render": Annotated[bool | None, typer.Option(help="Use Chromium for pages that are empty without JavaScript.")],
    "continuous": Annotated[bool | None, flag("--continuous", "Run until stopped, polling feeds and changing pages.")],
    "segments": _setting("N", "Generate N segments in one pass. Default: 1."),
    "master": Master,
}
_SETTING_OF = {"master": "spark.master", "render": "render.shells"}
_SETTING_OF |= {"include_url": "rules.include_urls", "exclude_url": "rules.exclude_urls"}


@dataclass(frozen=True)
class Options:
    """The values of the shared options. `flags` are those such as --delay, which stand for one setting."""

    folder: str
    config: Path | None
    assignments: list[str]
    flags: dict[str, Any]
    as_json: bool
    verbose: bool = False

    def choices(self) -> dict[str, Any]:
        """Merge the settings that were given: flags win over --set, and --set over --config."""
        from warcmill.config import sources

        choices = sources.from_file(self.config) if self.config else {}
        choices |= sources.from_assignments(self.assignments)
        for name, value in self.flags.items():
            choices |= sources.checked({_SETTING_OF.get(name, name): value}, f"--{name.replace('_', '-')}")
        return choices

    def open(self, *, create: bool = False) -> "Crawl":
        """Open the crawl that --dir names, with the given settings over its saved ones."""
        from warcmill.crawldb.crawl import Crawl

        choices = self.choices()
        # Only the names, since a value may be a credential.
        logger.debug("Opening %s with these settings given: %s", self.folder, ", ".join(choices) or "none")
        return Crawl.open(self.folder, choices, create=create)

    def settings(self) -> "Settings":
        """Build the settings for a command that has no crawl."""
        from warcmill.config import sources

        return sources.build(self.choices())

    def show(self, report: Any, as_text: Callable[[Any], None]) -> None:
        """Print a command's result, as JSON or with `as_text`."""
        (show_json if self.as_json else as_text)(report)

    def tell(self, report: Any, *lines: str) -> None:
        """Print a command's result, as JSON or as these lines. Empty ones are left out."""
        if self.as_json:
            show_json(report)
        for line in () if self.as_json else filter(None, lines):
            say(line)

    def run_stage(
        self, work: Callable[["Driver"], Report], as_text: Callable[[Report], None], *, can_stop_early: bool = False
    ) -> None:
        """Run `work` on the crawl with Spark and print its result. If Ctrl-C cut it short, exit with status 130."""
        from warcmill.cli.stage import exit_if_stopped, open_driver

        with open_driver(self.open()) as driver:
            report = work(driver)
        self.show(report, as_text)
        if can_stop_early:
            exit_if_stopped(driver)


@contextmanager
def status_2_on_error(is_wanted: bool) -> Iterator[None]:
    """Under --exit-code, status 1 stands for a finding, so no error may have it."""
    try:
        yield
    except WarcmillError as error:
        error.exit_status = 2 if is_wanted else error.exit_status
        raise


def _with_options(flags: Mapping[str, Any], *, folder: bool = True) -> Callable[[Command], Command]:
    """Make a decorator that adds the shared options to a command, and passes them as its first parameter."""

    def keyword(name: str, annotation: Any, default: Any = None) -> inspect.Parameter:
        return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation)

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def with_options(config: Path | None, assignments: list[str] | None, as_json: bool, **rest: Any) -> None:
            if as_json and rest.get("as_csv"):
                raise UsageError("Give --csv or --json, not both.")
            given = {name: value for name in flags if (value := rest.pop(name)) is not None}
            options = Options(rest.pop("folder", ""), config, assignments or [], given, as_json, rest.pop("verbose"))
            command(options, **rest)

        own = list(inspect.signature(command).parameters.values())[1:]
        parameters = [
            *([keyword("folder", _FOLDER, inspect.Parameter.empty)] if folder else []),
            *(parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY) for parameter in own),
            *(keyword(name, annotation) for name, annotation in {**flags, **_SOURCES}.items()),
            keyword("as_json", Json, False),
            keyword("verbose", Verbose, False),
        ]
        with_options.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        with_options.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return with_options

    return decorate


_FOR_PAGES = ("delay", "ip_delay", "agent", "contact", "timeout", "max_bytes", "allow_private", "render")

stage_command = _with_options(_FLAGS)  # runs a stage of the crawl
crawl_command = _with_options({})  # works on a stored crawl, without Spark
spark_command = _with_options({"master": _FLAGS["master"]})  # reads a stored crawl with Spark
file_command = _with_options({"master": _FLAGS["master"]}, folder=False)  # uses Spark, and needs no crawl
page_command = _with_options({name: _FLAGS[name] for name in _FOR_PAGES}, folder=False)  # may fetch a single page
