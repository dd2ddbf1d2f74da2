"""The cost of `extract` and of the first `changes` on the library reference of Python's manual."""

import argparse
import tempfile
from functools import partial
from pathlib import Path

from benchmarks.compare import executable
from benchmarks.meter import measure
from benchmarks.peers.crawlers import run_elsewhere
from benchmarks.report import WARCMILL, Row, add_common_options, publish
from benchmarks.stored_pages import copy_of
from benchmarks.web.network import isolate
from benchmarks.web.pages import manuals
from benchmarks.web.rounds import alternate, each_run, ratio, round_count
from benchmarks.web.trial import Command
from warcmill.cli.demo import LoopbackWeb, html, static_site


def crawl(program: Command, folder: Path) -> None:
    files = manuals()["docs.python.test"].glob("library/*.html")
    pages = {f"/{file.name}": html(file.read_bytes()) for file in files}
    with LoopbackWeb({"manual.test": static_site(pages | {"/": pages["/index.html"]})}) as web:
        options = ["--delay=0", "--allow-private", "--scope=host", f"--set=dns.servers={web.dns_server}"]
        measure([*program, "crawl", *web.seeds, "--dir", folder, *options]).checked()


def cost(program: Command, command: str, folder: Path) -> Row:
    with copy_of(folder) as copy:
        usage = measure([*program, command, "--dir", copy]).checked()
    return {"ending": "finished", "seconds": usage.seconds, "CPU s": usage.cpu_seconds}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--against", type=executable, metavar="PATH", help="an earlier warcmill's executable")
    parser.add_argument("--rounds", type=round_count, default=3, help="turns that each side takes (default: 3)")
    add_common_options(parser)
    args = parser.parse_args()
    programs: dict[str, Command] = {"this": WARCMILL} | ({"other": run_elsewhere(args.against)} if args.against else {})
    if args.prepare:
        return
    isolate()
    with tempfile.TemporaryDirectory() as scratch:
        crawl(programs.get("other", WARCMILL), folder := Path(scratch, "crawl"))  # in a format that both can read
        for command in "changes", "extract":
            runs = alternate({name: partial(cost, one, command, folder) for name, one in programs.items()}, args.rounds)
            gain = [ratio("speed-up", "CPU s", runs["other"], runs["this"])] if args.against else []
            publish(args, f"`warcmill {command}`", [*each_run("warcmill", runs), *gain])


if __name__ == "__main__":
    main()
