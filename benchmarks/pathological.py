"""CPU time and memory of `parse_html` and `derive` on markup that is built to be slow.

    python benchmarks/pathological.py [NAME...]

Each page is parsed in a process of its own. The exit status is 1 if any is over a limit or loses its last link.
"""

import multiprocessing
import resource
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor

from warcmill.archive import derive
from warcmill.parse import parse_html

MAX_SECONDS, MAX_MEGABYTES = 2.0, 500
LAST = '<a href="/last">the end</a>'
MIB = 1 << 20
OPEN_TAGS = "div span b a font nobr li dd table select option svg math button form object h1 pre noscript rt"


def numbered(template: str, count: int) -> str:
    return "".join([template.format(number) for number in range(count)])


def repeated(markup: str, count: int) -> Callable[[], str]:
    return lambda: markup * count


PAGES: dict[str, Callable[[], str]] = {
    **{f"open-{tag}": repeated(f"<{tag}>", 200_000) for tag in OPEN_TAGS.split()},
    "templates": lambda: "<template>" * 100_000 + "</template>" * 100_000,
    "deep-then-closed": lambda: "<div>" * 100_000 + "</div>" * 100_000,
    "unclosed-in-each-row": repeated("<font size=2>A row<br>", 15_000),
    "stray-end-tags": lambda: "<svg>" + "<g>" * 7_900 + "</x>" * 7_900 + "</svg>",
    "deep-tables": repeated("<table><tr><td>", 70_000),
    "nested-anchors": lambda: "<a href=x><object>" * 5_000 + "word " * 500_000,
    "nested-pre": lambda: "<pre>" * 5_000 + "word " * 500_000,
    "misnested": repeated("<b><i><p>x</b></i>", 50_000),
    "misnested-few": lambda: numbered("<b id={}><div>x</b>", 5_000),
    "reopened": lambda: "<p>" + numbered("<b id={}>", 3_000) + "<p>x" * 3_000,
    "reopened-few": lambda: "<p>" + numbered("<font size={}>", 500) + "<p>x" * 1_000,
    "reopened-each": lambda: numbered("<p><i id={}>x</p>", 4_000),
    "reopened-then-closed": lambda: "<p>" + numbered("<b id={}>", 2_000) + "<p>x" * 3_000 + "</b>" * 2_000,
    "reopened-plain": lambda: (
        "<p>" + "<b><i><u><s><em><tt><big><code><font><small><strike><strong>" * 3 + "<p>x" * 15_000
    ),
    "reopened-long-link": lambda: f"<p><a href='{'x' * 200_000}'>" + "<p>x" * 5_000,
    "reopened-attributes": lambda: f"<p><a href=x {numbered('a{} ', 900)}>" + "<p>x" * 5_000,
    "attributes": lambda: f"<a href=x {numbered('a{}=1 ', 400_000)}>x</a>",
    "attributes-few": lambda: f"<p {numbered('a{} ', 20_000)}>",
    "attributes-quoting-brackets": lambda: "<p " + numbered('a{}="<>" ', 100_000) + ">",
    "attributes-in-each": lambda: f"<p {numbered('a{} ', 900)}>" * 1_000,
    "attributes-on-body": lambda: numbered("<body a{0} b{0} c{0} d{0}>", 15_000),
    "tag-names": lambda: numbered("<t{}>", 200_000),
    "joined-text": lambda: "<table>" + f"{'x' * 100}<tr class=x>" * 15_000,
    "text-after-body": repeated(f"{'x' * 100}</body><!--a-->", 7_000),
    "links": lambda: numbered("<a href=/{}>x</a>", 45_000),
    "images": lambda: numbered("<img src={}>", 200_000),
    "css-urls": lambda: "<style>" + "url(a)" * 800_000 + "</style>",
    "5MiB-tags": repeated("<p>x", 5 * MIB // 4),
    "5MiB-brackets": repeated("<", 5 * MIB),
    "5MiB-entities": repeated("&nbsp;a&", 5 * MIB // 8),
    "5MiB-spaces": repeated("a  ", 5 * MIB // 3),
    "5MiB-title": lambda: "<title>" + "ab " * (5 * MIB // 3) + "</title>",
    "5MiB-comments": repeated("<!---->", 5 * MIB // 7),
}


def peak_megabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (MIB if sys.platform == "darwin" else 1024)


def measure(name: str) -> tuple[int, float, float, bool]:
    """Bytes, seconds, megabytes above what the process held before, and whether the last link was found."""
    resource.setrlimit(resource.RLIMIT_CPU, (10, 10))
    body = (PAGES[name]() + LAST).encode()
    parse_html(b"<p>Load the language model first.", None)
    megabytes, seconds = peak_megabytes(), time.process_time()
    page = parse_html(body, "text/html")
    derive(page.charset, page.languages, page.text, page.html_metadata)
    seconds, megabytes = time.process_time() - seconds, peak_megabytes() - megabytes
    return len(body), seconds, megabytes, "/last" in [href for href, _, _ in page.links]


def main(names: list[str]) -> int:
    failures = 0
    for name in names or PAGES:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            size, seconds, megabytes, found = pool.submit(measure, name).result()
        verdict = (
            "over the limit" if seconds > MAX_SECONDS or megabytes > MAX_MEGABYTES else "" if found else "link lost"
        )
        failures += bool(verdict)
        print(f"{name:28}{size / 1000:7.0f} kB{seconds:7.2f} s{megabytes:6.0f} MB  {verdict}")
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
