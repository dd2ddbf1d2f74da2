"""Each crawler's set-up, its command, and the work that it does for a page."""

import os
import shutil
import subprocess
import sys
import tomllib
import zipfile
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from benchmarks.report import TOOLS, first_line, say
from benchmarks.web.network import require
from benchmarks.web.trial import Command, Site, warcmill

_HERE = Path(__file__).parent
_SCRAPY = TOOLS / "peers/scrapy"
_SCRAPY_VERSION = "2.19.0"
_HERITRIX = TOOLS / "peers/heritrix"
_HERITRIX_PROFILE = "org/archive/crawler/restlet/profile-crawler-beans.cxml"
_SPIDER = TOOLS / "peers/spider"
_SPIDER_PROGRAM = _SPIDER / "target/release/spider-crawl"
# For the crawlers that take one site at a time. Heritrix has as many threads.
_SITES_AT_ONCE = 50


@dataclass(frozen=True)
class Crawler:
    work: str
    command: Callable[[Site], Command]
    set_up: Callable[[], list[str]]  # installs what is missing, and returns its versions


def _run(*command: str | Path) -> None:
    subprocess.run(command, check=True, stdout=sys.stderr)


def _set_up_scrapy() -> list[str]:
    if not (_SCRAPY / "bin/scrapy").exists():
        say("Installing Scrapy")
        _run(sys.executable, "-m", "venv", _SCRAPY)
        _run(_SCRAPY / "bin/pip", "install", "--quiet", f"scrapy=={_SCRAPY_VERSION}")
    return [f"Scrapy {_SCRAPY_VERSION}"]


def _scrapy(site: Site) -> Command:
    return [_SCRAPY / "bin/python", _HERE / "scrapy_crawl.py", site.seeds, str(site.delay)]


def _set_up_wget2() -> list[str]:
    require("wget2")
    return [first_line("wget2", "--version").partition(" - ")[0]]


def _wget2(site: Site) -> Command:
    crawl = ["--quiet", "--recursive", "--level=0", "--span-hosts", "--max-threads=8", f"--wait={site.delay:g}"]
    tls = [f"--ca-certificate={site.authority}", "--no-ocsp", "--no-hsts", "--no-hpkp"]
    return ["wget2", *crawl, *tls, "--directory-prefix", site.output, "--input-file", site.seeds]


def _set_up_wget() -> list[str]:
    require("wget", "xargs")
    return [first_line("wget", "--version").partition(" built")[0]]


def _wget(site: Site) -> Command:
    """wget makes one request at a time, so each host gets a process and a WARC file of its own."""
    seeds = defaultdict(list)
    for seed in site.seeds.read_text().splitlines(keepends=True):
        seeds[urlsplit(seed).netloc].append(seed)
    site.output.mkdir()
    for host, lines in seeds.items():
        (site.output / f"{host}.seeds").write_text("".join(lines))
    (site.output / "hosts").write_text("\n".join(seeds))
    crawl = ["--no-config", "--quiet", "--recursive", "--level=inf", "--compression=gzip", f"--wait={site.delay:g}"]
    files = ["--input-file={}.seeds", "--warc-file={}", "--no-warc-keep-log", "--delete-after"]
    tls = [f"--ca-certificate={site.authority}", "--ca-directory=.", "--no-hsts"]
    each_host = ["xargs", "--arg-file=hosts", f"--max-procs={_SITES_AT_ONCE}", "-I{}"]
    # Status 8 says only that some link was broken.
    wget = ["sh", "-c", 'wget "$@" || [ $? = 8 ]', "sh"]
    return ["env", "--chdir", site.output, *each_host, *wget, *crawl, *files, *tls]


def _set_up_spider() -> list[str]:
    source = _HERE / "spider"
    changed = max(file.stat().st_mtime for file in (source / "Cargo.toml", source / "src/main.rs"))
    if not _SPIDER_PROGRAM.exists() or _SPIDER_PROGRAM.stat().st_mtime < changed:
        require("cargo", "unshare")
        say("Building spider")
        shutil.copytree(source, _SPIDER, dirs_exist_ok=True)
        manifest = f"--manifest-path={_SPIDER / 'Cargo.toml'}"
        _run("cargo", "fetch", "--quiet", manifest)
        # With a network, a dependency's build script would download data that changes from day to day.
        offline = ["unshare", "--net", *(["--map-root-user"] if os.geteuid() else [])]
        _run(*offline, "cargo", "build", "--release", "--offline", manifest, f"--target-dir={_SPIDER / 'target'}")
        _SPIDER_PROGRAM.touch()
    pin = tomllib.loads((source / "Cargo.toml").read_text())["dependencies"]["spider"]["version"]
    return [f"spider {pin.removeprefix('=')}"]


def _spider(site: Site) -> Command:
    trust = ["env", "--unset=SSL_CERT_DIR", f"SSL_CERT_FILE={site.authority}"]
    limits = [str(round(site.delay * 1000)), str(_SITES_AT_ONCE)]
    return [*trust, _SPIDER_PROGRAM, site.seeds, site.output / "crawl.warc", *limits]


def _set_up_heritrix() -> list[str]:
    if not (_HERITRIX / "RunJob.class").exists():
        require("mvn", "javac")
        say("Installing Heritrix")
        maven: Command = ["mvn", "-B", "-q", "-gs", _HERE / "maven-settings.xml", "-f", _HERE / "pom.xml"]
        _run(*maven, "dependency:copy-dependencies", "-DincludeScope=runtime", f"-DoutputDirectory={_HERITRIX}")
        _run("javac", "-proc:none", "-cp", f"{_HERITRIX}/*", "-d", _HERITRIX, _HERE / "RunJob.java")
    return [f"Heritrix {_heritrix_engine().stem.removeprefix('heritrix-engine-')}"]


def _heritrix_engine() -> Path:
    return max(_HERITRIX.glob("heritrix-engine-*.jar"))


def _heritrix(site: Site) -> Command:
    """The job is the profile that Heritrix ships, with our politeness in place of its own."""
    overrides = {
        "disposition.delayFactor": 0,
        "disposition.minDelayMs": round(site.delay * 1000),
        "crawlController.pauseAtStart": "false",
        "crawlController.maxToeThreads": 50,
        "fetchHttp.acceptCompression": "true",
        "scope.rules[2].maxHops": 1000,
    }
    with zipfile.ZipFile(_heritrix_engine()) as jar:
        job = jar.read(_HERITRIX_PROFILE).decode()
    lines = ["metadata.operatorContactUrl=https://benchmark.test/", *(f"{k}={v}" for k, v in overrides.items())]
    job = job.replace("##..more?..##", "\n".join(lines)).replace(
        "http://example.example/example", site.seeds.read_text()
    )
    site.output.mkdir()
    (site.output / "crawler-beans.cxml").write_text(job)
    return ["java", "-Xmx2g", "-cp", f"{_HERITRIX}:{_HERITRIX}/*", "RunJob", site.output / "crawler-beans.cxml"]


def run_elsewhere(executable: Path) -> Command:
    """Another warcmill's workers start with `python -m`, which in this repository's root would import ours."""
    return ["env", "--chdir", executable.parent, "--unset=PYTHONPATH", executable]


def other_warcmill(executable: Path) -> Crawler:
    def command(site: Site) -> Command:
        return warcmill(site, program=run_elsewhere(executable))

    def versions() -> list[str]:
        commit = subprocess.run(
            ["git", "-C", executable.parent, "describe", "--always", "--dirty"], capture_output=True, text=True
        )
        return [f"against {first_line(str(executable), '--version')} {commit.stdout}".strip()]

    return Crawler(CRAWLERS["warcmill"].work, command, versions)


CRAWLERS = {
    "warcmill": Crawler("links, text, language, signatures; WARC, WAT, WET, CrawlDB", warcmill, list),
    "scrapy": Crawler("links; stores nothing", _scrapy, _set_up_scrapy),
    "wget2": Crawler("links; a raw file for each page", _wget2, _set_up_wget2),
    "wget": Crawler("links; gzipped WARC", _wget, _set_up_wget),
    "spider": Crawler("links; uncompressed WARC", _spider, _set_up_spider),
    "heritrix": Crawler("links; WARC, crawl log, frontier on disk", _heritrix, _set_up_heritrix),
}
