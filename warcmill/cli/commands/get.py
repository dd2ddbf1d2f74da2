"""get: one capture, as its exact bytes in a file or pipe, or as escaped text on a terminal."""

import base64
import re
import sys
from typing import TYPE_CHECKING, Annotated

from warcmill.cli.options import Options, Report, argument, crawl_command, flag, option, repeated
from warcmill.cli.output import show_json, show_warning, size
from warcmill.errors import UsageError, WarcmillError
from warcmill.textfiles import printable

if TYPE_CHECKING:
    from warcmill.archive.lookup import Capture

_TEXTUAL = re.compile("^text/|json|xml$|javascript")


@crawl_command
def get(
    options: Options,
    url: Annotated[str, argument("URL", "The URL that was fetched.")],
    at: Annotated[str | None, option("WHEN", "Take the capture nearest this UTC time, not the newest.")] = None,
    collection: Annotated[list[str] | None, repeated("NAME", "Look only in this collection.")] = None,
    headers: Annotated[bool, flag("--headers", "Print the status line and headers instead.")] = False,
    record: Annotated[bool, flag("--record", "Print the whole WARC record instead.")] = False,
    markdown: Annotated[bool, flag("--markdown", "Print a page's main text as Markdown instead.")] = False,
) -> None:
    """Print the body of an archived capture. For a revisit record, print the capture that it refers to."""
    from warcmill.archive.http import head_length
    from warcmill.archive.lookup import Archive
    from warcmill.archive.lookup.query import absolute_url
    from warcmill.config.url_policy import normaliser

    if headers + record + markdown + options.as_json > 1:
        raise UsageError("--headers, --record, --markdown and --json each print something else. Give one of them.")
    crawl = options.open()
    archive, collections = Archive(crawl.store), collection or ()
    normalised = normaliser(crawl.settings).normalise(absolute_url(url))
    capture = archive.get(url, at, collections) or archive.get(normalised, at, collections)
    if capture is None:
        raise WarcmillError(
            f"The index has no capture of {url}. `warcmill explain` says what became of a URL, "
            "and `warcmill index` adds the segments that the index lacks."
        )
    if options.as_json:
        show_json(_as_json(capture))
    elif headers:
        head = capture.record.block[: head_length(capture.record.block)]
        _write(head, head.decode("latin-1"))
    elif record:
        data = capture.warc_record()
        _write(data, None if _body_text(capture) is None else data.decode(errors="replace"))
    elif markdown:
        _warn_unless_whole_page(capture)
        if (text := _markdown(capture)) is None:
            raise WarcmillError("Only HTML becomes Markdown, and this capture is not HTML. Leave out --markdown.")
        _write(f"{text}\n".encode(errors="replace"), text)
    else:
        _warn_unless_whole_page(capture)
        _write(capture.response.body, _body_text(capture))


def _warn_unless_whole_page(capture: "Capture") -> None:
    response, redirect = capture.response, capture.original.fields.get("redirect")
    if response.status != 200:
        show_warning(f"The response was HTTP {response.status}" + (f", and pointed to {redirect}" if redirect else "."))
    if response.truncated:
        show_warning(f"The body was cut short ({response.truncated}).")


def _as_json(capture: "Capture") -> Report:
    response = capture.response
    text = _body_text(capture)
    return {
        "url": capture.entry.url,
        "time": f"{capture.entry.time:%Y-%m-%dT%H:%M:%SZ}",
        "collection": capture.entry.collection,
        "status": response.status,
        "headers": response.headers,
        "index": capture.entry.as_dict(),
        "revisit_of": capture.original.as_dict() if capture.original != capture.entry else None,
        "body": text,
        "body_base64": base64.b64encode(response.body).decode() if text is None else None,
        "markdown": _markdown(capture),
    }


def _markdown(capture: "Capture") -> str | None:
    from warcmill.parse import is_html
    from warcmill.parse.content import read_content
    from warcmill.parse.html.tree import parse_tree

    markup = _body_text(capture) if is_html(capture.record.mime) else None
    return None if markup is None else read_content(parse_tree(markup), capture.entry.url).markdown()


def _write(data: bytes, text: str | None) -> None:
    if not sys.stdout.isatty():
        sys.stdout.buffer.write(data)
        sys.stdout.buffer.flush()
        return
    if text is None:
        raise UsageError(f"This capture is {size(len(data))} of binary data. Send it to a file by adding > FILE.")
    for line in text.removesuffix("\n").split("\n"):
        print("\t".join(map(printable, line.removesuffix("\r").split("\t"))))


def _body_text(capture: "Capture") -> str | None:
    """Decode the body, or return None if it is binary."""
    from warcmill.parse.html.tree import markup_of

    response = capture.response
    if response.body and (response.still_encoded or not _TEXTUAL.search(capture.record.mime)):
        return None
    return markup_of(response.body, response.header("content-type"))
