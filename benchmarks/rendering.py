"""What rendering costs: the CPU time of a browser's start, and of each page of a small application."""

import argparse
import sys
import tempfile

from benchmarks.meter import measure
from tests.support.applications import data, script, shell, showing
from tests.support.crawling import run_crawl
from warcmill.cli.demo import LoopbackWeb
from warcmill.cli.demo.replies import links, static_site


def crawl(pages: int, render: bool) -> None:
    paths = [f"/page/{number}" for number in range(pages)]
    site = {"/": links(*paths), "/app.js": script(showing("/api")), "/api": data(words="Some words")}
    with LoopbackWeb({"app.test": static_site(site | dict.fromkeys(paths, shell("/app.js")))}) as web:  # noqa: SIM117
        with tempfile.TemporaryDirectory() as folder:
            counters = run_crawl(folder, web, {"render.shells": render}).report["counters"]
    assert counters.get("rendered", 0) == pages * render, counters


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pages", type=int, default=20)
    pages = parser.parse_args().pages
    plain, one, many = (
        measure([sys.executable, "-c", f"from benchmarks.rendering import crawl; crawl({count}, {render})"]).checked()
        for count, render in ((1, False), (1, True), (1 + pages, True))
    )
    each = (many.cpu_seconds - one.cpu_seconds) / pages
    print(f"CPU for a page: {each:.2f} s")
    print(f"CPU for a browser's start: {one.cpu_seconds - plain.cpu_seconds - each:.2f} s")
    print(f"Resident memory, with shared pages counted for each process: {many.peak_mb - plain.peak_mb} MB more")


if __name__ == "__main__":
    main()
