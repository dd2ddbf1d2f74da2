"""What a word on the command line stands for: a seed, or a list of them in a file, a folder, on S3 or on the web."""

import re
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import BinaryIO, cast

from warcmill.config.settings import Settings
from warcmill.errors import UsageError
from warcmill.parse.seeds import BadSeed, Seed, parse_seed, read_seeds
from warcmill.storage import files_at
from warcmill.textfiles import is_hidden

_LIST_ON_THE_WEB = re.compile(
    r"https?://[^/?#]+/[^?#]*(?<!/robots)(?<!\.xml)\.(txt|csv|tsv|lst|xlsx|gz)([?#].*)?", re.IGNORECASE
)


def seeds_from(word: str, settings: Settings) -> Iterator[Seed | BadSeed]:
    if word.startswith(("@http://", "@https://")) or _LIST_ON_THE_WEB.fullmatch(word):
        return _from_web(word.removeprefix("@"), settings)
    if word.startswith(("s3://", "s3a://")):
        return _from_s3(word, settings)
    if word == "-":
        return _from_file(Path("/dev/stdin"))
    if "://" not in word and (path := Path(word).expanduser()).exists():
        return chain.from_iterable(map(_from_file, lists_in(path) if path.is_dir() else [path]))
    seed = parse_seed(word)
    if isinstance(seed, BadSeed) and "://" not in word:
        raise UsageError(f"{seed.text} is neither a file, a folder nor a seed ({seed.reason}). Check its spelling.")
    return iter([seed])


def lists_in(folder: Path) -> list[Path]:
    """Without hidden files and Hadoop's markers."""
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    return [file for file in files if not is_hidden(file.relative_to(folder).as_posix())]


def _from_file(path: Path) -> Iterator[Seed | BadSeed]:
    try:
        with path.open("rb") as stream:
            yield from read_seeds(stream, str(path))
    except OSError as error:
        raise UsageError(f"The seed list {path} cannot be read: {error.strerror or error}.") from None


def _from_s3(location: str, settings: Settings) -> Iterator[Seed | BadSeed]:
    store, keys = files_at(location, settings.s3.endpoint)
    if not keys:
        raise UsageError(f"There is no seed list at {location}. Check the bucket and the key.")
    for found in keys:
        with store.open(found) as stream:
            yield from read_seeds(stream, store.url(found))


def _from_web(url: str, settings: Settings) -> Iterator[Seed | BadSeed]:
    import requests
    import urllib3

    fetch = settings.fetch
    name = re.sub(r"(?<=://)[^/]*@|\?.*", "", url)  # a signed or password-protected address must not reach a log
    try:
        with requests.get(
            url,
            headers={"User-Agent": settings.user_agent},
            stream=True,
            timeout=settings.timeout,
            verify=fetch.verify_tls and (fetch.local_ca_file or True),
            proxies=dict.fromkeys(("http", "https"), fetch.proxy) if fetch.proxy else None,
        ) as answer:
            if answer.status_code != 200:
                raise UsageError(f"The seed list {name} answered {answer.status_code}. Check its address.")
            answer.raw.decode_content, answer.raw.auto_close = True, False
            yield from read_seeds(cast(BinaryIO, answer.raw), name)
    except (requests.RequestException, urllib3.exceptions.HTTPError) as error:
        raise UsageError(
            f"The seed list {name} could not be downloaded ({type(error).__name__}). "
            "Check its address and certificate, or download it and name the file."
        ) from None
