"""One crawler's run against one web."""

import json
import tempfile
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from benchmarks.meter import Usage, measure
from benchmarks.report import WARCMILL, Row
from benchmarks.web import audit, network, nginx
from benchmarks.web.sites import Web

Command = Sequence[str | Path]


@dataclass(frozen=True)
class Site:
    """What a crawler needs to know of a web that is being served."""

    folder: Path
    delay: float

    @property
    def seeds(self) -> Path:
        return self.folder / "seeds.txt"

    @property
    def authority(self) -> Path:
        return self.folder / "ca.pem"

    @property
    def output(self) -> Path:
        return self.folder / "output"


@dataclass(frozen=True)
class Trial:
    usage: Usage
    log: list[audit.Request]
    figures: Row


def warcmill(site: Site, stage: str = "crawl", program: Command = WARCMILL) -> Command:
    seeds = [site.seeds] if stage in ("crawl", "inject") else []
    options = ["--allow-private", "--delay", str(site.delay), "--set", f"fetch.ca_file={site.authority}", "--json"]
    return [*program, stage, *seeds, "--dir", site.output, *options]


def run_trial(
    web: Web, crawler: Callable[[Site], Command], *, delay: float = 0, latency: float = 0, cap: float | None = None
) -> Trial:
    """Call `network.isolate` first. What `crawler` does before it returns its command is not measured."""
    with tempfile.TemporaryDirectory(prefix="warcmill-trial-") as folder:
        site = Site(Path(folder), delay)
        site.seeds.write_text("".join(f"{seed}\n" for seed in web.seeds))
        with network.name_server(web.addresses, latency), nginx.serving(web, site.folder, latency):
            usage = measure(crawler(site), cap)
        log = audit.parse_log((site.folder / "access.log").read_text())
        served = audit.pages_served(log)
        figures: Row = {
            "ending": {0: "finished", None: "time cap"}.get(usage.status, f"status {usage.status}"),
            "pages": len(served),
            "seconds": usage.seconds,
            "CPU s": usage.cpu_seconds,
            "pages/s": len(served) / usage.seconds,
            "pages/CPU s": len(served) / usage.cpu_seconds,
            "peak MB": usage.peak_mb,
            "missed": sum(web.sizes.values()) - len(served) if web.sizes else None,
            "twice": served.total() - len(served),
        } | audit.politeness(log, delay)
        if usage.status == 0:
            figures |= _archive_figures(site.output, served)
    return Trial(usage, log, figures)


def _archive_figures(output: Path, served: Counter[str]) -> Row:
    """Nothing for a crawler that writes no WARC."""
    if (report := output / "reports/crawl.json").exists():
        rounds = json.loads(report.read_text())["rounds"]
        return {"archive": _verdict(audit.archive_faults(output, served)), "crawl rounds": rounds}
    if files := [*output.rglob("*.warc"), *output.rglob("*.warc.gz")]:
        # Heritrix's folder `latest` is a link to the files that it wrote.
        return {"archive": _verdict(audit.format_faults("warc", {file.resolve() for file in files}, served))}
    return {}


def _verdict(faults: dict[str, int]) -> str:
    return ", ".join(f"{count} {name}" for name, count in faults.items() if count) or "complete"
