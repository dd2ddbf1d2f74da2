"""Seeds: read from the command line, a file, S3 or the web, then staged and turned into sightings by the tasks."""

import json
import re
import time
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path
from typing import BinaryIO, cast

import pyarrow as pa

from warcmill.config import url_policy
from warcmill.config.settings import Settings
from warcmill.crawldb.crawl import Crawl
from warcmill.crawldb.parquet import conform, pack, unpack
from warcmill.crawldb.schemas import SCOPE, SIGHTINGS, TEXT
from warcmill.crawldb.scope import scope_of
from warcmill.crawldb.segments import TableFile
from warcmill.crawldb.update import sightings
from warcmill.crawldb.update.ranges import write_changes
from warcmill.errors import UsageError
from warcmill.parse.seeds import BadSeed, Seed, parse_seed, read_seeds
from warcmill.storage import Store, files_at
from warcmill.textfiles import is_hidden

_LIST_ON_THE_WEB = re.compile(
    r"https?://[^/?#]+/[^?#]*(?<!/robots)(?<!\.xml)\.(txt|csv|tsv|lst|xlsx|gz)([?#].*)?", re.IGNORECASE
)


def seeds_from(word: str, settings: Settings) -> Iterator[Seed | BadSeed]:
    """The seeds that a word stands for: itself, or a list in a file, a folder or on the web."""
    if word.startswith(("@http://", "@https://")) or _LIST_ON_THE_WEB.fullmatch(word):
        return _from_web(word.removeprefix("@"), settings)
    if word == "-":
        return _from_file(Path("/dev/stdin"))
    if "://" not in word and (path := Path(word).expanduser()).exists():
        return chain.from_iterable(map(_from_file, lists_in(path) if path.is_dir() else [path]))
    seed = parse_seed(word)
    if isinstance(seed, BadSeed) and "://" not in word:
        raise UsageError(f"{seed.text} is neither a file, a folder nor a seed ({seed.reason}). Check its spelling.")
    return iter([seed])


def lists_in(folder: Path) -> list[Path]:
    """The files under a folder, without hidden ones and Hadoop's markers."""
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    return [file for file in files if not is_hidden(file.relative_to(folder).as_posix())]


def _from_file(path: Path) -> Iterator[Seed | BadSeed]:
    try:
        with path.open("rb") as stream:
            yield from read_seeds(stream, str(path))
    except OSError as error:
        raise UsageError(f"The seed list {path} cannot be read: {error.strerror or error}.") from None


def is_on_s3(word: str) -> bool:
    """Whether a word names lists that any task can read."""
    return word.startswith(("s3://", "s3a://"))


def lists_on_s3(location: str, settings: Settings) -> list[tuple[Store, str]]:
    """The list of that name, or those under that prefix."""
    store, keys = files_at(location, settings.s3.endpoint)
    if not keys:
        raise UsageError(f"There is no seed list at {location}. Check the bucket and the key.")
    return [(store, key) for key in keys]


def _from_web(url: str, settings: Settings) -> Iterator[Seed | BadSeed]:
    import requests
    import urllib3

    from warcmill.storage.web_file import request_options, without_secrets

    name = without_secrets(url)
    try:
        with requests.get(url, **request_options(settings, {})) as response:
            if response.status_code != 200:
                raise UsageError(f"The seed list {name} answered {response.status_code}. Check its URL.")
            response.raw.decode_content, response.raw.auto_close = True, False
            yield from read_seeds(cast(BinaryIO, response.raw), name)
    except (requests.RequestException, urllib3.exceptions.HTTPError) as error:
        raise UsageError(
            f"The seed list {name} could not be downloaded ({type(error).__name__}). "
            "Check its URL and certificate, or download it and name the file."
        ) from None


SEED_SCORE = 1.0
_MAX_INTERVAL = 3650 * 86_400
_EXAMPLES = 20
_CHUNK = 200_000
_BAD_LINES_SHOWN = 100


@dataclass
class Staged:
    """Seeds that have been read and stored in chunks, for `prepare`."""

    keys: list[str] = field(default_factory=list)
    seeds: int = 0
    bad_lines: int = 0

    def good_seeds(self, lines: Iterable[Seed | BadSeed], report: Callable[[BadSeed], None]) -> Iterator[Seed]:
        for seed in lines:
            if isinstance(seed, BadSeed):
                self.bad_lines += 1
                report(seed)
            else:
                self.seeds += 1
                yield seed

    def write(self, store: Store, folder: str, seeds: Iterator[Seed]) -> None:
        while chunk := list(islice(seeds, _CHUNK)):
            self.keys.append(f"{folder}/seeds-{uuid.uuid4().hex}")
            store.write(self.keys[-1], pack(seed_table(chunk, int(time.time() * 1000))), durable=False)


def stage_list(store: Store, folder: str, stored: tuple[Store, str]) -> tuple[Staged, list[BadSeed]]:
    """A task that stages one list on S3. It also returns the first of its bad lines."""
    (source, key), staged, shown = stored, Staged(), list[BadSeed]()

    def report(seed: BadSeed) -> None:
        if len(shown) < _BAD_LINES_SHOWN:
            shown.append(seed)

    with source.open(key) as stream:
        staged.write(store, folder, staged.good_seeds(read_seeds(stream, source.url(key)), report))
    return staged, shown


def seed_table(seeds: Sequence[Seed], now: int) -> pa.Table:
    """Seeds as a table to stage, before they are normalised."""
    columns = {
        "url": [seed.url for seed in seeds],
        "least_score": [SEED_SCORE if seed.score is None else seed.score for seed in seeds],
        "interval": [seed.interval and min(seed.interval, _MAX_INTERVAL) for seed in seeds],
        "fixed_interval": [seed.fixed_interval or None for seed in seeds],
        "guessed_scheme": [seed.bare or None for seed in seeds],
        "metadata": [json.dumps(seed.metadata) if seed.metadata else None for seed in seeds],
    }
    constants = {"depth": 0, "chain": 0, "tunnel": 0, "time": now}
    return pa.table(columns | {name: pa.repeat(value, len(seeds)) for name, value in constants.items()})


def prepare(crawl: Crawl, staged_key: str) -> tuple[list[TableFile], int, list[tuple[str, str]]]:
    """The change files of one staged chunk, how many of its seeds a rule keeps out, and some of those with the rule."""
    seeds = unpack(crawl.store.read(staged_key))
    urls = list(map(url_policy.normaliser(crawl.settings).normalise, seeds["url"].to_pylist()))
    check = crawl.url_rules().check
    verdicts = [check(url, depth=0) for url in urls]
    seeds = seeds.drop_columns("url").append_column("url", pa.array(urls, TEXT))
    seeds = seeds.append_column("excluded_by", pa.array(verdicts, TEXT))
    seeds = conform(sightings.with_host_columns(seeds), SIGHTINGS.schema)
    files = [
        write_changes(crawl.store, f"{staged_key}.{spec.name}", spec, table)
        for spec, table in ((SIGHTINGS, seeds), (SCOPE, scope_of(seeds)))
    ]
    excluded = [(url, rule) for url, rule in zip(urls, verdicts, strict=True) if rule]
    return files, len(excluded), excluded[:_EXAMPLES]
