"""Crawls real applications with only nofollow lifted, and counts the requests until their own pages are fetched."""

import argparse
import math
import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path

from benchmarks.applications.apps import APPLICATIONS
from benchmarks.report import WARCMILL, Row, add_common_options, publish, say
from warcmill.cli.demo import LoopbackWeb

HOST = "app.test"
_BUDGET, _GOAL = 3, 0.98


def trial(name: str, cache: Path, options: list[str], keep: Path | None) -> Row:
    with ExitStack() as stack:
        application = APPLICATIONS[name](cache / f"application-{name}", stack)
        wanted = application.wanted()
        web = stack.enter_context(LoopbackWeb({HOST: application.answer}))
        folder = keep / name if keep else stack.enter_context(tempfile.TemporaryDirectory())
        say(f"Crawling {name}, which has {len(wanted):,} pages that matter")
        settings = [f"dns.servers={web.dns_server}", f"sites.{HOST}.ignore_nofollow=true", "auto.index=false", *options]
        flags = [
            "--allow-private",
            "--delay=0",
            "--master=none",
            f"--max-pages={_BUDGET * len(wanted)}",
            "--max-time=20m",
        ]
        command = [*WARCMILL, "crawl", web.url(HOST), f"--dir={folder}", *flags, *(f"--set={one}" for one in settings)]
        subprocess.run(command, check=True, stdout=2)
    firsts: dict[str, int] = {}
    for number, request in enumerate(web.log, 1):
        if request.status == 200 and (page := application.page_of(request.target)) in wanted:
            firsts.setdefault(page, number)
    needed = list(firsts.values())[math.ceil(_GOAL * len(wanted)) - 1 :][:1]
    return {
        "application": name,
        "pages that matter": len(wanted),
        "requests": len(web.log),
        "% found in 3 times as many": 100
        * sum(number <= _BUDGET * len(wanted) for number in firsts.values())
        / len(wanted),
        "requests a page for 98%": needed[0] / len(wanted) if needed else None,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=list(APPLICATIONS), default=list(APPLICATIONS))
    parser.add_argument("--set", action="append", default=[], metavar="NAME=VALUE", help="a setting for the crawls")
    parser.add_argument("--keep", type=Path, help="a folder in which to keep the crawls")
    add_common_options(parser)
    args = parser.parse_args()
    publish(args, "Real applications", [trial(name, args.cache, args.set, args.keep) for name in args.only])


if __name__ == "__main__":
    main()
