"""warcmill beside other crawlers on one web, judged by the server's log."""

import argparse
import shutil
from collections.abc import Mapping
from functools import partial
from pathlib import Path

from benchmarks.peers.crawlers import CRAWLERS, Crawler, other_warcmill
from benchmarks.report import Row, add_common_options, publish, say
from benchmarks.web.network import isolate
from benchmarks.web.rounds import alternate, each_run, medians, ratio, round_count
from benchmarks.web.sites import SIZES, Web, cached_web, shape_of
from benchmarks.web.trial import run_trial

PEERS = [name for name in CRAWLERS if name != "warcmill"]
_AGAINST = "other warcmill"


def compare(
    web: Web, crawlers: Mapping[str, Crawler], cap: float, rounds: int, delay: float = 0, latency: float = 0
) -> dict[str, list[Row]]:
    """Each crawler's figures, round by round. `cap` holds for the peers only."""

    def run(name: str) -> Row:
        trial = run_trial(web, crawlers[name].command, delay=delay, latency=latency, cap=cap if name in PEERS else None)
        if trial.usage.status:
            say(trial.usage.errors[-2000:])
        return trial.figures

    return alternate({name: partial(run, name) for name in crawlers}, rounds)


def summary(runs: Mapping[str, list[Row]], crawlers: Mapping[str, Crawler]) -> list[Row]:
    """Each ratio is warcmill's rate over the row's."""
    rows = []
    for name, figures in runs.items():
        row = {"crawler": name, "work": crawlers[name].work} | medians(figures)
        for rate in ("pages/s", "pages/CPU s") if name != "warcmill" else ():
            row |= ratio(f"ratio of {rate}", rate, runs["warcmill"], figures)
        rows.append(row)
    return rows


def choose(peers: list[str], against: Path | None = None) -> dict[str, Crawler]:
    """The crawlers in the order of a round. The two warcmills are neighbours, as their ratio needs most precision."""
    other = {_AGAINST: other_warcmill(against)} if against else {}
    return {"warcmill": CRAWLERS["warcmill"], **other, **{name: CRAWLERS[name] for name in peers}}


def set_up(crawlers: Mapping[str, Crawler]) -> list[str]:
    return [version for crawler in crawlers.values() for version in crawler.set_up()]


def executable(text: str) -> Path:
    if not (found := shutil.which(text)):
        raise argparse.ArgumentTypeError(f"{text} is not an executable file")
    return Path(found).absolute()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--web", choices=SIZES, default="broad")
    parser.add_argument("--hosts", type=int, help="default: 1000 for broad, 100 for heavy, 20 for deep")
    parser.add_argument("--pages", type=int, help="default: 60000 for broad, 3000 for heavy, 4000 for deep")
    parser.add_argument("--schemes", nargs="+", choices=["http", "https"], default=["http", "https"])
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=PEERS)
    parser.add_argument("--against", type=executable, metavar="PATH", help="another warcmill's executable, to run too")
    parser.add_argument("--rounds", type=round_count, default=3, help="turns that each crawler takes (default: 3)")
    parser.add_argument("--cap", type=float, default=120, help="seconds after which a peer is stopped (default: 120)")
    parser.add_argument("--delay", type=float, default=0, help="seconds between requests to one host")
    parser.add_argument("--latency", type=float, default=0, help="seconds added to each HTTP and DNS response")
    add_common_options(parser)
    args = parser.parse_args()
    webs = [cached_web(args.cache, shape_of(args.web, args.hosts, args.pages, scheme)) for scheme in args.schemes]
    crawlers = choose(args.peers, args.against)
    versions = set_up(crawlers)
    if args.prepare:
        return
    isolate()
    for web in webs:
        title = f"The {args.web} web over {web.scheme.upper()}, {len(web.addresses):,} hosts"
        title += f", delay {args.delay:g} s, latency {args.latency:g} s"
        runs = compare(web, crawlers, args.cap, args.rounds, args.delay, args.latency)
        publish(args, f"{title}: each run", each_run("crawler", runs), versions)
        publish(args, f"{title}: medians", summary(runs, crawlers), versions)


if __name__ == "__main__":
    main()
