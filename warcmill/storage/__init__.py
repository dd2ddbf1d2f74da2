"""All file access, to a folder or to S3, behind one interface that needs no rename and no lock server."""

import os
import re
from pathlib import Path
from urllib.parse import unquote

from warcmill.errors import StorageError, UsageError
from warcmill.storage.local import LocalStore
from warcmill.storage.store import Entry, NotFound, Store
from warcmill.textfiles import is_hidden

__all__ = ["Entry", "NotFound", "StorageError", "Store", "files_at", "open_store"]

_URL = re.compile(r"([a-z][a-z0-9+.-]*)://(.*)", re.IGNORECASE | re.DOTALL)


def open_store(location: str, endpoint: str | None = None) -> Store:
    """The store at a folder or at `s3://bucket/prefix`. Nothing is read or created yet.

    `endpoint` names an S3-compatible server. Without it, AWS_ENDPOINT_URL or else AWS itself is used.
    """
    url = _URL.fullmatch(location)
    if url is None:
        return _open_folder(location)
    scheme, rest = url[1].lower(), url[2]
    if scheme == "file":
        host, slash, path = rest.partition("/")
        if host not in ("", "localhost"):
            raise UsageError("A file:// location takes three slashes and a full path, as in file:///data/crawl.")
        return _open_folder(unquote(slash + path))
    if scheme in ("s3", "s3a"):
        from warcmill.storage.s3 import S3Store  # boto3 is slow to import, and a folder does not need it.

        bucket, _, prefix = rest.partition("/")
        return S3Store(bucket, prefix.strip("/"), endpoint)
    raise UsageError(f"Files cannot be kept at a {scheme}:// location. Name a folder or s3://bucket/prefix.")


def _open_folder(path: str) -> Store:
    if not path or "\0" in path:
        raise UsageError(f"{path!r} is not a folder's name. Name a folder or s3://bucket/prefix.")
    if path.lower().startswith(("s3:/", "s3a:/")):
        raise UsageError("An S3 location takes two slashes, as in s3://bucket/prefix.")
    return LocalStore(Path(os.path.abspath(os.path.expanduser(path))))


def files_at(location: str, endpoint: str | None) -> tuple[Store, list[str]]:
    """The file of that name, or else those in that folder, without hidden ones and Hadoop's markers."""
    if "://" not in location:
        location = str(Path(location).expanduser().resolve())
    parent, _, name = location.rpartition("/")
    if name and not parent.endswith(":/") and (store := open_store(parent or "/", endpoint)).exists(name):
        return store, [name]
    store = open_store(location, endpoint)
    return store, [entry.key for entry in store.list("") if not is_hidden(entry.key)]
