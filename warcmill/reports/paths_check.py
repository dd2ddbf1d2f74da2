"""The *.paths.gz files against the archive's files."""

import gzip
import zlib
from collections.abc import Iterable, Iterator

from warcmill.archive import paths_files
from warcmill.storage import NotFound, StorageError, Store


def check_paths_files(store: Store, files: set[str]) -> Iterator[str]:
    for collection in sorted({key.split("/")[1] for key in files}):
        for key, expected in paths_files(collection, files).items():
            try:
                listed = _lines(store.read(key))
            except NotFound:
                yield f"{key} is missing"
            except (OSError, EOFError, zlib.error) as error:
                yield f"{key} cannot be read ({error})"
            else:
                yield from _differences(store, key, listed, _lines(expected))


def _differences(store: Store, key: str, listed: list[str], expected: Iterable[str]) -> Iterator[str]:
    yield from (f"{key} does not list {path}" for path in sorted(set(expected) - set(listed)))
    for path in sorted(set(listed) - set(expected)):
        if not _is_there(store, path):
            yield f"{key} lists {path}, which is not there"
    if len(set(listed)) < len(listed):
        yield f"{key} lists a path twice"


def _is_there(store: Store, path: str) -> bool:
    try:
        return bool(store.list(path)) if path.endswith("/") else store.exists(path)
    except StorageError:  # a line that cannot be a key
        return False


def _lines(compressed: bytes) -> list[str]:
    return gzip.decompress(compressed).decode(errors="replace").split()
