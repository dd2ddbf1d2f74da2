"""warcmill beside other crawlers on one web, judged by the server's log."""

import argparse

from benchmarks.peers.crawlers import CRAWLERS
from benchmarks.report import Row, add_common_options, publish, say
from benchmarks.web.network import isolate
from benchmarks.web.sites import Shape, Web, cached_web
from benchmarks.web.trial import run_trial

SIZES = {"broad": (1000, 60_000), "deep": (20, 4000), "real": (0, 0)}
PEERS = [name for name in CRAWLERS if name != "warcmill"]


def compare(web: Web, peers: list[str], cap: float, delay: float = 0, latency: float = 0) -> list[Row]:
    """`cap` holds for the peers only. Each ratio is warcmill's rate over the row's."""
    rows: list[Row] = []
    for name in ("warcmill", *peers):
        say(f"Running {name} over {web.scheme}")
        crawler = CRAWLERS[name]
        trial = run_trial(web, crawler.command, delay=delay, latency=latency, cap=cap if name in peers else None)
        if trial.usage.status:
            say(trial.usage.errors[-2000:])
        row = {"crawler": name, **trial.figures}
        ours = rows[0] if rows else row
        ratios = {f"ratio of {rate}": ours[rate] / row[rate] for rate in ("pages/s", "pages/CPU s") if row[rate]}
        rows.append(row | ratios | {"work": crawler.work})
    return rows


def set_up(peers: list[str]) -> list[str]:
    return [version for name in peers for version in CRAWLERS[name].set_up()]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--web", choices=SIZES, default="broad")
    parser.add_argument("--hosts", type=int, help="default: 1000 for broad, 20 for deep")
    parser.add_argument("--pages", type=int, help="default: 60000 for broad, 4000 for deep")
    parser.add_argument("--schemes", nargs="+", choices=["http", "https"], default=["http", "https"])
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=PEERS)
    parser.add_argument("--cap", type=float, default=120, help="seconds after which a peer is stopped (default: 120)")
    parser.add_argument("--delay", type=float, default=0, help="seconds between requests to one host")
    parser.add_argument("--latency", type=float, default=0, help="seconds added to each HTTP and DNS response")
    add_common_options(parser)
    args = parser.parse_args()
    hosts, pages = args.hosts or SIZES[args.web][0], args.pages or SIZES[args.web][1]
    webs = [cached_web(args.cache, Shape(args.web, hosts, pages, scheme)) for scheme in args.schemes]
    versions = set_up(args.peers)
    if args.prepare:
        return
    isolate()
    for web in webs:
        title = f"The {args.web} web over {web.scheme.upper()}, {len(web.addresses):,} hosts"
        rows = compare(web, args.peers, args.cap, args.delay, args.latency)
        publish(args, f"{title}, delay {args.delay:g} s, latency {args.latency:g} s", rows, versions)


if __name__ == "__main__":
    main()
