"""serve: the dashboard, the CDX API and replay."""

import os
import secrets
from typing import Annotated
from urllib.parse import quote

from warcmill.cli.options import Options, crawl_command, option, repeated
from warcmill.cli.output import out, show_warning


@crawl_command
def serve(
    options: Options,
    port: Annotated[int, option("N", "The port, or 0 for any free one.", min=0, max=65535)] = 8080,
    host: Annotated[str, option("IP", "Listen here. Anyone who can connect can read the crawl.")] = "127.0.0.1",
    allow_host: Annotated[list[str] | None, repeated("NAME", "Also accept requests for this host name.")] = None,
) -> None:
    """Serve a dashboard, the CDX API and archived pages. To make changes, use the printed token or WARCMILL_TOKEN."""
    from warcmill.server.app import build_app, is_loopback, listen, run, url_of

    chosen = os.environ.get("WARCMILL_TOKEN", "").strip()
    token = chosen or secrets.token_urlsafe(24)
    app = build_app(options.folder, options.choices(), token, [host, *(allow_host or [])])
    with listen(host, port) as listener:
        url = url_of(listener)
        if not is_loopback(listener):
            show_warning(f"Anyone who can reach {host} can read this crawl, and the token travels unencrypted.")
        control = f"Control    {url}/control" + (" with WARCMILL_TOKEN" if chosen else f"#token={quote(token)}")
        lines = f"Dashboard  {url}/", f"CDX API    {url}/collinfo.json", control, "Press Ctrl-C to stop."
        options.tell({"url": url, "token": None if chosen else token}, *lines)
        out.file.flush()
        run(app, listener)
