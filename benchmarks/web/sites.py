"""The webs. Each is built once, into a folder that holds www/HOST/... and web.json."""

import gzip
import json
import random
import shutil
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path

from benchmarks.report import say
from benchmarks.web.heavy_pages import HeavyPageMaker
from benchmarks.web.pages import PageMaker, manuals

# Over HTTPS all hosts lie directly under this name, so that one wildcard certificate serves them.
TLS_DOMAIN = "web.test"
ROBOTS = b"User-agent: *\nDisallow: /private/\n"
# The default hosts and pages of each web that is crawled whole.
SIZES = {"broad": (1000, 60_000), "heavy": (100, 3000), "deep": (20, 4000), "real": (0, 0)}
_WIDE_SITES = 50


@dataclass(frozen=True)
class Shape:
    name: str
    hosts: int = 0
    pages: int = 0
    scheme: str = "http"

    def host(self, label: str) -> str:
        return f"{label}.{TLS_DOMAIN}" if self.scheme == "https" else f"www.{label}.test"

    def url(self, host: str, page: int = 0) -> str:
        return f"{self.scheme}://{host}{_path(page)}"


@dataclass(frozen=True)
class Contents:
    addresses: dict[str, str]
    seeds: list[str]
    sizes: dict[str, int]  # the pages that a crawler should find on each host; empty where unknown


@dataclass(frozen=True)
class Web(Contents):
    www: Path
    scheme: str


def shape_of(name: str, hosts: int | None, pages: int | None, scheme: str) -> Shape:
    return Shape(name, hosts or SIZES[name][0], pages or SIZES[name][1], scheme)


def cached_web(cache: Path, shape: Shape) -> Web:
    folder = cache / (f"{shape.name}-{shape.hosts}-{shape.pages}" + ("-https" if shape.scheme == "https" else ""))
    if not (folder / "web.json").exists():
        say(f"Building {folder}")
        shutil.rmtree(folder, ignore_errors=True)
        (folder / "www").mkdir(parents=True)
        builders = {"broad": _broad, "heavy": _heavy, "deep": _deep, "real": _real, "wide": _wide}
        contents = builders[shape.name](folder / "www", shape)
        (folder / "web.json").write_text(json.dumps(asdict(contents)))
    return Web(**json.loads((folder / "web.json").read_text()), www=folder.resolve() / "www", scheme=shape.scheme)


def _broad(www: Path, shape: Shape) -> Contents:
    """Many hosts, with pages like those of manuals."""
    rng = random.Random(1)
    return _trees(www, shape, rng, PageMaker(rng))


def _heavy(www: Path, shape: Shape) -> Contents:
    """Many hosts, with pages like those of news sites and shops."""
    rng = random.Random(4)
    return _trees(www, shape, rng, HeavyPageMaker(rng, PageMaker(rng).prose))


def _trees(www: Path, shape: Shape, rng: random.Random, maker: PageMaker | HeavyPageMaker) -> Contents:
    """Hosts of skewed size, each a tree with cross links. A fifth of them share ten addresses."""
    weights = [(rank + shape.hosts / 50) ** -0.8 for rank in range(shape.hosts)]
    total = sum(weights)
    sizes = {shape.host(f"site{n}"): max(1, round(shape.pages * weight / total)) for n, weight in enumerate(weights)}
    names = list(sizes)

    def other_link(size: int, menu: list[str]) -> str:
        roll = rng.random()
        if roll < 0.06:
            other = rng.choice(names)
            return shape.url(other, rng.randrange(sizes[other]))
        if roll < 0.07:
            return f"/private/{rng.randrange(3)}.html"
        if roll < 0.25:
            return f"#part-{rng.randrange(40)}"
        return rng.choice(menu) if roll < 0.75 else _path(rng.randrange(size))

    for host, size in sizes.items():
        link = partial(other_link, size, [_path(rng.randrange(size)) for _ in range(25)])
        children = (range(10 * page + 1, min(10 * page + 11, size)) for page in range(size))
        _write_site(www / host, [maker.make(list(map(_path, pages)), link) for pages in children])
    addresses = {host: _address(shape.hosts + n // 5 % 10 if n % 5 == 4 else n) for n, host in enumerate(names)}
    return Contents(addresses, list(map(shape.url, names)), sizes)


def _deep(www: Path, shape: Shape) -> Contents:
    """Paginated listings: each page is the only way to the next."""
    maker, size = PageMaker(random.Random(2)), shape.pages // shape.hosts
    addresses = {shape.host(f"list{n}"): _address(n) for n in range(shape.hosts)}
    for host in addresses:
        _write_site(www / host, [maker.make([_path((page + 1) % size)], lambda: "/") for page in range(size)])
    return Contents(addresses, list(map(shape.url, addresses)), dict.fromkeys(addresses, size))


def _wide(www: Path, shape: Shape) -> Contents:
    """Hosts of one size that share a few sites' files. Every page is a seed."""
    rng, size = random.Random(3), shape.pages // shape.hosts
    maker = PageMaker(rng)
    for site in range(_WIDE_SITES):
        _write_site(www / str(site), [maker.make([], lambda: _path(rng.randrange(60))) for _ in range(size)])
    addresses = {shape.host(f"site{n}"): _address(n) for n in range(shape.hosts)}
    for number, host in enumerate(addresses):
        (www / host).symlink_to(str(number % _WIDE_SITES))
    seeds = [shape.url(host, page) for host in addresses for page in range(size)]
    return Contents(addresses, seeds, dict.fromkeys(addresses, size))


def _real(www: Path, shape: Shape) -> Contents:
    """Debian's copies of three manuals, one of them in 26 languages, unchanged."""
    seeds = []
    for host, root in manuals().items():
        (www / host).symlink_to(root)
        starts = sorted(root.glob("index.html")) or sorted(root.glob("*/index.html"))
        seeds += [f"{shape.scheme}://{host}/{start.relative_to(root)}" for start in starts]
    return Contents({host: _address(n) for n, host in enumerate(manuals())}, seeds, {})


def _address(number: int) -> str:
    return f"127.1.{number // 250}.{number % 250 + 1}"


def _path(page: int) -> str:
    return f"/s{page % 7}/page-{page}.html" if page else "/"


def _write_site(site: Path, pages: list[bytes]) -> None:
    for path, body in {"/robots.txt": ROBOTS, **{_path(page): body for page, body in enumerate(pages)}}.items():
        file = site / f"{path.lstrip('/') or 'index.html'}.gz"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(gzip.compress(body, 4))
