"""index, and get, which reads a capture through it."""

from typing import Annotated

import typer

from warcmill.cli.options import Options, crawl_command, stage_command
from warcmill.errors import UsageError, WarcmillError


@stage_command
def index(options: Options) -> None:
    """Add the finished segments to the CDXJ and columnar indexes. `crawl` does it at its end."""
    from warcmill.cli.output import counted, out, show_json
    from warcmill.cli.stage import driving
    from warcmill.jobs.index import index

    with driving(options.open()) as driver:
        report = index(driver)
    if options.as_json:
        show_json(report)
        return
    added = f"Indexed {counted(report['captures'], 'capture')} from {counted(len(report['segments']), 'segment')}."
    out.print(added if report["segments"] else "No finished segment is missing from the index.")
    if report["unfinished"]:
        out.print(f"Not yet fetched or parsed, and so left out: {counted(len(report['unfinished']), 'segment')}.")


@crawl_command
def get(
    options: Options,
    url: Annotated[str, typer.Argument(metavar="URL")],
    at: Annotated[
        str | None, typer.Option(metavar="WHEN", help="The capture closest to this UTC time. Default: the newest.")
    ] = None,
    collection: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Look only here.")] = None,
    headers: Annotated[bool, typer.Option("--headers", help="Print the status line and headers instead.")] = False,
    record: Annotated[bool, typer.Option("--record", help="Print the whole WARC record instead.")] = False,
) -> None:
    """Print the body of an archived capture. A revisit gives the capture that it refers to."""
    from warcmill.archive.lookup import Archive
    from warcmill.archive.lookup.query import absolute_url
    from warcmill.cli.captures import show_capture
    from warcmill.urls import Normaliser

    if headers + record + options.as_json > 1:
        raise UsageError("--headers, --record and --json each print something else. Give one of them.")
    crawl = options.open()
    archive, collections = Archive(crawl.store), collection or ()
    normalised = Normaliser(crawl.settings.rules.drop_parameters).normalise(absolute_url(url))
    capture = archive.get(url, at, collections) or archive.get(normalised, at, collections)
    if capture is None:
        raise WarcmillError(
            f"The index has no capture of {url}. `warcmill explain` says what became of a URL, "
            "and `warcmill index` adds the segments that the index lacks."
        )
    show_capture(capture, "json" if options.as_json else "headers" if headers else "record" if record else "body")


def register(root: typer.Typer) -> None:
    for command in index, get:
        root.command()(command)
