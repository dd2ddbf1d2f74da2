"""Where a page's CPU time goes in a crawl of the broad or the heavy web, by process and by step."""

import argparse
import re
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable
from pathlib import Path

from benchmarks.meter import Usage, role_of
from benchmarks.report import Row, add_common_options, publish
from benchmarks.web.network import isolate, require
from benchmarks.web.sites import cached_web, shape_of
from benchmarks.web.trial import run_trial, warcmill

PY_SPY = str(Path(sys.executable).with_name("py-spy"))
IMPORTS = "imports"
ELSEWHERE = "Spark and other libraries"
_OUR_FRAME = re.compile(r"(\S+) \(.*/warcmill/([\w/]+)\.py")

# Samples by role, then by the place in our code that they fell in.
Samples = dict[str, Counter[str]]


def read_samples(profile: str) -> Samples:
    """A stack counts for its innermost frame in warcmill, so a library's time goes to the code that called it."""
    samples: Samples = defaultdict(Counter)
    for line in profile.splitlines():
        stack, _, count = line.rpartition(" ")
        frames = stack.split(";")
        process = [frame for frame in frames if frame.startswith("process ")][-1]
        ours = next(filter(None, map(_OUR_FRAME.match, reversed(frames))), None)
        place = f"{ours[2].replace('/', '.')}:{ours[1]}" if ours else ELSEWHERE
        samples[role_of(process)][IMPORTS if "<frozen importlib" in stack else place] += int(count)
    return samples


def costs(usage: Usage, samples: Samples, step_of: Callable[[str], str]) -> Counter[tuple[str, str]]:
    """Each role's measured CPU seconds, shared out as its samples fell."""
    seconds: Counter[tuple[str, str]] = Counter()
    for role, cpu in usage.cpu_by_role.items():
        places = samples.get(role) or Counter({"": 1})
        for place, count in places.items() if role != "profiler" else ():
            seconds.update({(role, step_of(place)): cpu * count / places.total()})
    seconds.update({("short-lived", ""): max(0, usage.cpu_seconds - usage.cpu_by_role.total())})
    return seconds


def table(seconds: Counter[tuple[str, str]], pages: int, most: int) -> list[Row]:
    shown = seconds.most_common(most)
    rest = seconds.total() - sum(cpu for _, cpu in shown)
    return [
        {"process": role, "step": step, "µs a page": round(cpu / pages * 1e6), "%": 100 * cpu / seconds.total()}
        for (role, step), cpu in [*shown, (("the rest", ""), rest), (("all", ""), seconds.total())]
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--web", choices=["broad", "heavy"], default="broad")
    parser.add_argument("--hosts", type=int, help="default: 1000 for broad, 100 for heavy")
    parser.add_argument("--pages", type=int, help="default: 60000 for broad, 3000 for heavy")
    parser.add_argument("--scheme", choices=["http", "https"], default="http")
    parser.add_argument("--rate", type=int, default=50, help="samples a second (default: 50)")
    parser.add_argument("--rows", type=int, default=25, help="steps in each table (default: 25)")
    add_common_options(parser)
    args = parser.parse_args()
    web = cached_web(args.cache, shape_of(args.web, args.hosts, args.pages, args.scheme))
    require(PY_SPY)
    if args.prepare:
        return
    isolate()
    with tempfile.NamedTemporaryFile("r") as profile:
        options = ["--subprocesses", "--nonblocking", "--full-filenames", "--format=raw", f"--rate={args.rate}"]
        trial = run_trial(web, lambda site: [PY_SPY, "record", *options, "-o", profile.name, "--", *warcmill(site)])
        samples = read_samples(profile.read())
    pages = trial.figures["pages"]
    if not pages:
        raise SystemExit(f"No page was fetched:\n{trial.usage.errors[-3000:]}")
    views: dict[str, Callable[[str], str]] = {
        "package": lambda place: place.partition(":")[0].partition(".")[0],
        "module": lambda place: place.partition(":")[0],
        "function": lambda place: place,
    }
    for name, step_of in views.items():
        rows = table(costs(trial.usage, samples, step_of), pages, args.rows)
        publish(args, f"CPU time by {name}, {pages:,} pages of the {args.web} web over {args.scheme.upper()}", rows)


if __name__ == "__main__":
    main()
