"""demo: a whole crawl with no internet."""

from itertools import count
from pathlib import Path
from typing import Annotated

from warcmill.cli.options import Master, Verbose, option
from warcmill.cli.output import err, out
from warcmill.errors import UsageError, WarcmillError

_DELAY = 0.05


def demo(
    folder: Annotated[
        Path | None, option("DIR", "A new folder. Default: warcmill-demo, or -2, -3, ...", "--dir")
    ] = None,
    master: Master = None,
    verbose: Verbose = False,
) -> None:
    """Start a few invented sites on this machine, and crawl them."""
    from warcmill.cli.commands.crawl import run_crawl
    from warcmill.cli.demo import DEMO_SEED_HOSTS, LoopbackWeb, Politeness, demo_sites, politeness
    from warcmill.crawldb.crawl import Crawl

    names = (Path("warcmill-demo" + (f"-{number}" if number > 1 else "")) for number in count(1))
    folder = folder or next(name for name in names if not name.exists())
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise UsageError(f"{folder} is not an empty folder. Name a new one: the demo's sites live for one run only.")
    with LoopbackWeb(demo_sites()) as web:
        err.print(f"Serving {len(web.sites)} invented sites on loopback port {web.port}, and crawling them.")
        choices = {"allow_private": True, "delay": _DELAY, "dns.servers": [web.dns_server], "spark.master": master}
        run_crawl(Crawl.open(str(folder), choices, create=True), list(map(web.url, DEMO_SEED_HOSTS)), as_json=False)
    violations = politeness(web.log, _DELAY, _DELAY / 10)
    if violations != Politeness():
        raise WarcmillError(f"The sites' log shows impolite requests: {violations}. Please report this.")
    out.print(f"\nThe sites' own log agrees: {len(web.log)} requests, none too soon, twice or before robots.txt.")
