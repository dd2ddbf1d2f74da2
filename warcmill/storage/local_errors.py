"""The operating system's errors, in words that say what to do."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager

from warcmill.errors import StorageError
from warcmill.storage.store import NotFound

ABSENT = (FileNotFoundError, NotADirectoryError, IsADirectoryError)

_IN_THE_WAY = "a file is where a folder should be. Move it away, or choose another folder"
_NO_PERMISSION = "permission denied. Give this user access, or choose another folder"
_NO_LINKS = "not permitted. Choose a folder that this user may change, on a file system with hard links (not FAT)"
_EXPLANATIONS = {
    errno.ENOSPC: "the disk is full. Free some space (`warcmill db gc --keep 1` helps) and run the command again",
    errno.EDQUOT: "the disk quota is used up. Free some space and run the same command again",
    errno.EFBIG: "the file is larger than the disk or `ulimit -f` allows. Lift the limit, or choose another disk",
    errno.EACCES: _NO_PERMISSION,
    errno.EPERM: _NO_LINKS,
    errno.ENOTSUP: _NO_LINKS,
    errno.EROFS: "the file system is read-only. Mount it for writing, or choose another folder",
    errno.ENOTDIR: _IN_THE_WAY,
    errno.EEXIST: _IN_THE_WAY,
    errno.EISDIR: "a folder has that name. Move it away",
    errno.EXDEV: "it is on another file system than the crawl's folder. Keep the whole crawl on one",
    errno.EMFILE: "too many files are open. Raise the limit with `ulimit -n`",
    errno.ENAMETOOLONG: "the name is too long. Choose a shorter one",
}


class DiskFull(StorageError):
    """The disk or its quota has no room for a write."""


@contextmanager
def explained(verb: str, path: object) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if verb == "read" and isinstance(error, ABSENT):
            raise NotFound(f"There is no file {path}.") from None
        unknown = f"{error.strerror or error}. Check the disk and run the same command again"
        kind = DiskFull if error.errno in (errno.ENOSPC, errno.EDQUOT) else StorageError
        raise kind(f"Cannot {verb} {path}: {_EXPLANATIONS.get(error.errno or 0, unknown)}.") from error
