"""Where a collection's archive files and indexes lie, and the paths files that name them."""

import time
from collections.abc import Iterable

from isal import igzip

SUBSETS = ("warc", "wat", "wet", "robotstxt", "crawldiagnostics")

_SUFFIXES = dict.fromkeys(SUBSETS, ".warc.gz") | {"wat": ".warc.wat.gz", "wet": ".warc.wet.gz"}
_PATHS_FILE_OF = {subset: subset for subset in SUBSETS} | {"crawldiagnostics": "non200responses"}


def file_name(segment: str, start: float, end: float, number: int) -> str:
    """The NAME that one set of five files shares."""
    first, last = (time.strftime("%Y%m%d%H%M%S", time.gmtime(moment)) for moment in (start, end))
    return f"WARCMILL-{segment.replace('.', '-')}-{first}-{last}-{number:05d}"


def base_name(subset: str, name: str) -> str:
    """The file name of a subset's file in the set NAME."""
    return name + _SUFFIXES[subset]


def file_key(collection: str, segment: str, subset: str, name: str) -> str:
    """The key of a subset's file in the set NAME."""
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
    return {key: format_paths(sorted(paths)) for key, paths in paths_by_file(collection, keys).items()}


def paths_by_file(collection: str, keys: Iterable[str]) -> dict[str, set[str]]:
    """As `paths_files`, but each file's lines."""
    root = f"crawl-data/{collection}/"
    listed: dict[str, set[str]] = {name: set() for name in ("segment", *_PATHS_FILE_OF.values())}
    for key in keys:
        match key.removeprefix(root).split("/"):
            case ["segments", segment, subset, base] if subset in SUBSETS and base.endswith(_SUFFIXES[subset]):
                listed["segment"].add(f"{root}segments/{segment}/")
                listed[_PATHS_FILE_OF[subset]].add(key)
    return {f"{root}{name}.paths.gz": paths for name, paths in listed.items()}


def format_paths(paths: Iterable[str]) -> bytes:
    """A paths file with these lines."""
    return igzip.compress("\n".join([*paths, ""]).encode(), compresslevel=2, mtime=0)


COLLECTIONS = "cc-index/collections"
TABLE = "cc-index/table/cc-main/warc"


def collection_key(collection: str, name: str) -> str:
    """The key of a file in a collection's index folder."""
    return f"{COLLECTIONS}/{collection}/{name}"


def zipnum_key(collection: str, name: str = "cluster.idx") -> str:
    """The key of a collection's cluster.idx, or of a file beside it."""
    return collection_key(collection, f"indexes/{name}")


def shard_name(number: int) -> str:
    """The file name of a CDXJ shard."""
    return f"cdx-{number:05d}.gz"


def table_folder(collection: str) -> str:
    """The folder of a collection's columnar index."""
    return f"{TABLE}/crawl={collection}"


def table_key(collection: str, subset: str, name: str) -> str:
    """The key of one Parquet file of the columnar index."""
    return f"{table_folder(collection)}/subset={subset}/part-{name}.zstd.parquet"
