"""warcmill against the project's other speed targets, one sub-command for each."""

import argparse
import os
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from benchmarks.compare import choose, compare, set_up
from benchmarks.meter import measure
from benchmarks.report import WARCMILL, Row, add_common_options, publish, say
from benchmarks.web.network import isolate
from benchmarks.web.rounds import alternate, each_run, medians, ratio, round_count
from benchmarks.web.sites import Shape, Web, cached_web
from benchmarks.web.trial import Command, Site, run_trial, warcmill
from warcmill.cli.demo import LoopbackWeb, links, static_site
from warcmill.config.settings import Settings

Arguments = argparse.Namespace
# A target builds its inputs, and returns the function that measures.
Measurement = Callable[[], list[Row]]


def deep(args: Arguments) -> Measurement:
    """Pagination: no slower than Scrapy, in at most 3 rounds."""
    web, crawlers = _web(args, "deep"), choose(["scrapy"])
    set_up(crawlers)

    def run() -> list[Row]:
        runs = compare(web, crawlers, args.cap, args.rounds)
        speed = ratio("ratio of pages/s", "pages/s", runs["warcmill"], runs["scrapy"])
        return [*each_run("crawler", runs), {"round": "median"} | speed]

    return run


def small(_: Arguments) -> Measurement:
    """Ten pages with --master none: the first request within 2 CPU seconds."""

    def crawl(master: str, *, is_whole: bool) -> float:
        site = static_site({f"/{number or ''}": links(f"/{(number + 1) % 10 or ''}") for number in range(10)})
        with LoopbackWeb({"small.test": site}) as web, tempfile.TemporaryDirectory() as folder:
            options = ["--master", master, "--delay=0.3", "--allow-private", f"--set=dns.servers={web.dns_server}"]
            command = [*WARCMILL, "crawl", *web.seeds, "--dir", folder, *options]
            return measure(command, until=lambda: web.log and not is_whole).checked().cpu_seconds

    return lambda: [
        {
            "master": master,
            "CPU s to first request": crawl(master, is_whole=False),
            "CPU s": crawl(master, is_whole=True),
        }
        for master in ("none", "local[*]")
    ]


def polite(args: Arguments) -> Measurement:
    """Within 1.25 times the polite floor plus 15 s, and no request too soon."""
    web = _web(args, "broad")

    def run() -> list[Row]:
        floor = max(web.sizes.values()) * (args.delay + args.latency)
        figures = run_trial(web, warcmill, delay=args.delay, latency=args.latency).figures
        return [{"floor s": floor, "allowed s": 1.25 * floor + 15} | figures]

    return run


def latency(args: Arguments) -> Measurement:
    """One task: 80% of its rate when every response is late, and flat memory over a list ten times longer."""
    short, long = _web(args, "wide"), _web(args, "wide", times=10)

    def run() -> list[Row]:
        cases = (short, 0.0), (short, args.latency), (long, args.latency)
        rows = [_one_task(web, late, args.seconds) for web, late in cases]
        return [row | {"share of the first rate": row["pages/s"] / rows[0]["pages/s"]} for row in rows]

    return run


def demo(_: Arguments) -> Measurement:
    """The demo's second run: under 20 s."""

    def run() -> list[Row]:
        with tempfile.TemporaryDirectory() as folder:
            usages = [measure([*WARCMILL, "demo", "--dir", Path(folder, name)]).checked() for name in "12"]
        return [
            {"run": number, "seconds": usage.seconds, "CPU s": usage.cpu_seconds, "peak MB": usage.peak_mb}
            for number, usage in enumerate(usages, 1)
        ]

    return run


def cores(args: Arguments) -> Measurement:
    """Two cores: at least 1.8 times the pages a second of one."""
    web, available = _web(args, "broad"), sorted(os.sched_getaffinity(0))
    if len(available) < 2:
        raise SystemExit("This target needs two cores.")

    def crawl(count: int) -> Row:
        # nginx inherits this too. On a core of its own it would be free for one run and not for the other.
        os.sched_setaffinity(0, available[:count])
        return run_trial(web, warcmill).figures

    def run() -> list[Row]:
        runs = alternate({"one core": partial(crawl, 1), "two cores": partial(crawl, 2)}, args.rounds)
        one, two = ({"round": "median", "on": name} | medians(figures) for name, figures in runs.items())
        return [*each_run("on", runs), one, two | ratio("speed-up", "pages/s", runs["two cores"], runs["one core"])]

    return run


def _web(args: Arguments, name: str, times: int = 1) -> Web:
    return cached_web(args.cache, Shape(name, args.hosts, args.pages * times))


def _one_task(web: Web, late: float, seconds: float) -> Row:
    def fetch_one_list(site: Site) -> Command:
        measure(warcmill(site, "inject")).checked()
        measure(
            [*warcmill(site, "generate"), "--set", "generate.partitions=1", "--set", "fetch.follow=false"]
        ).checked()
        # Only now, or generate would cut the list to fit.
        return [*warcmill(site, "fetch"), "--set", f"fetch.time_limit={seconds}"]

    say(f"Fetching a list of {len(web.seeds):,} URLs with a latency of {late:g} s")
    trial = run_trial(web, fetch_one_list, delay=Settings().delay, latency=late)
    usage, ends = trial.usage.checked(), [request.end for request in trial.log if request.is_page]
    return {
        "listed": len(web.seeds),
        "latency s": late,
        "pages": len(ends),
        "pages/s": len(ends) / (max(ends) - min(ends)),
        "task and parser MB": usage.peak_mb_by_role["task"] + usage.peak_mb_by_role["parser"],
    } | {name: trial.figures[name] for name in ("peak MB", "seconds", "CPU s", "too soon", "before robots.txt")}


TARGETS: dict[Callable[[Arguments], Measurement], dict[str, float]] = {
    deep: {"hosts": 20, "pages": 4000, "cap": 120.0, "rounds": 3},
    polite: {"hosts": 300, "pages": 6000, "delay": 0.2, "latency": 0.1},
    latency: {"hosts": 5000, "pages": 15_000, "latency": 1.0, "seconds": 45.0},
    small: {},
    demo: {},
    cores: {"hosts": 1000, "pages": 60_000, "rounds": 3},
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(required=True)
    for target, options in TARGETS.items():
        command = commands.add_parser(target.__name__, help=(target.__doc__ or "").replace("%", "%%"))
        command.set_defaults(target=target)
        for name, default in options.items():
            kind = round_count if name == "rounds" else type(default)
            command.add_argument(f"--{name}", type=kind, default=default, help="default: %(default)s")
        add_common_options(command)
    args = parser.parse_args()
    run = args.target(args)
    if not args.prepare:
        isolate()
        publish(args, args.target.__doc__.rstrip("."), run())


if __name__ == "__main__":
    main()
