"""Where the files of a collection lie, and the paths files that name them."""

import gzip
import time
from collections.abc import Iterable

from warcmill.records import Exchange

SUBSETS = ("warc", "wat", "wet", "robotstxt", "crawldiagnostics")

_SUFFIXES = dict.fromkeys(SUBSETS, ".warc.gz") | {"wat": ".warc.wat.gz", "wet": ".warc.wet.gz"}
_PATHS_FILE_OF = {subset: subset for subset in SUBSETS} | {"crawldiagnostics": "non200responses"}


def subset_for(exchange: Exchange, is_robots: bool) -> str:
    if is_robots:
        return "robotstxt"
    return "warc" if exchange.status == 200 else "crawldiagnostics"


def file_name(segment: str, start: float, end: float, number: int) -> str:
    """The NAME that one set of five files shares."""
    first, last = (time.strftime("%Y%m%d%H%M%S", time.gmtime(moment)) for moment in (start, end))
    return f"WARCMILL-{segment.replace('.', '-')}-{first}-{last}-{number:05d}"


def base_name(subset: str, name: str) -> str:
    return name + _SUFFIXES[subset]


def file_key(collection: str, segment: str, subset: str, name: str) -> str:
    return f"crawl-data/{collection}/segments/{segment}/{subset}/{base_name(subset, name)}"


def split_key(key: str) -> tuple[str, str]:
    """The subset and NAME in a file's key."""
    folder, _, base = key.rpartition("/")
    subset = folder.rpartition("/")[2]
    return subset, base.removesuffix(_SUFFIXES.get(subset, ""))


def archive_segment(key: str) -> str | None:
    """The segment that a key is an archive file of, if it is one."""
    match key.split("/"):
        # File managers leave hidden files wherever they look.
        case ["crawl-data", _, "segments", segment, subset, base] if subset in SUBSETS and not base.startswith("."):
            return segment
    return None


def file_serial(key: str) -> int | None:
    """The number that `file_name` has put at the end of a file's NAME."""
    number = split_key(key)[1].rpartition("-")[2]
    return int(number) if number.isdecimal() else None


def paths_files(collection: str, keys: Iterable[str]) -> dict[str, bytes]:
    """Every `*.paths.gz` of a collection by its key. Keys that are not among its archive files are passed over."""
    root = f"crawl-data/{collection}/"
    listed: dict[str, set[str]] = {name: set() for name in ("segment", *_PATHS_FILE_OF.values())}
    for key in keys:
        match key.removeprefix(root).split("/"):
            case ["segments", segment, subset, base] if subset in SUBSETS and base.endswith(_SUFFIXES[subset]):
                listed["segment"].add(f"{root}segments/{segment}/")
                listed[_PATHS_FILE_OF[subset]].add(key)
    return {
        f"{root}{name}.paths.gz": gzip.compress("".join(f"{line}\n" for line in sorted(lines)).encode(), mtime=0)
        for name, lines in listed.items()
    }
