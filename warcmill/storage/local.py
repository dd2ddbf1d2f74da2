"""A store in a folder. An object is written under `.tmp/`, synced, and only then given its name."""

from __future__ import annotations

import builtins
import errno
import io
import os
import shutil
import time
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, cast

from warcmill.errors import StorageError
from warcmill.storage.store import TEMP_FOLDER, Entry, NotFound, Sink, check_range, checked_key, checked_prefix

if TYPE_CHECKING:
    from pyarrow.fs import FileSystem

_ABSENT = (FileNotFoundError, NotADirectoryError, IsADirectoryError)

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
def _explained(verb: str, path: object) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if verb == "read" and isinstance(error, _ABSENT):
            raise NotFound(f"There is no file {path}.") from None
        unknown = f"{error.strerror or error}. Check the disk and run the same command again"
        kind = DiskFull if error.errno in (errno.ENOSPC, errno.EDQUOT) else StorageError
        raise kind(f"Cannot {verb} {path}: {_EXPLANATIONS.get(error.errno or 0, unknown)}.") from error


_BUFFER_BYTES = 256 << 10
_NAMING_ATTEMPTS = 100


class LocalStore:
    """A `Store` in a folder."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self.location = str(root)

    def url(self, key: str) -> str:
        return str(self.local_path(key))

    def local_path(self, key: str) -> Path:
        return self._root / checked_prefix(key)

    def read(self, key: str, offset: int = 0, length: int | None = None) -> bytes:
        check_range(key, offset, length)
        path = self._path(key)
        with _explained("read", path), path.open("rb") as file:
            left = os.fstat(file.fileno()).st_size - offset
            if left <= 0:
                return b""
            file.seek(offset)
            return file.read(left if length is None else min(length, left))

    def open(self, key: str) -> BinaryIO:
        path = self._path(key)
        with _explained("read", path):
            return io.BufferedReader(_ExplainedFile(str(path)), _BUFFER_BYTES)

    def write(self, key: str, data: bytes | memoryview, *, durable: bool = True) -> None:
        path = self._path(key)
        with _explained("write", path), self._temp_path() as temp:
            _fill(temp, data, durable)
            self._name(temp, path, os.replace, durable)

    def create(self, key: str, data: bytes | memoryview) -> bool:
        path = self._path(key)
        with _explained("write", path), self._temp_path() as temp:
            _fill(temp, data, durable=True)
            return self._name(temp, path, os.link, durable=True)

    @contextmanager
    def writer(self, key: str, *, large: bool = False) -> Iterator[BinaryIO]:
        path = self._path(key)

        def accept(data: memoryview) -> None:
            with _explained("write", path):
                file.write(data)

        # The caller's block is outside `_explained`: an OSError of its own is not about this file.
        with self._temp_path() as temp:
            with _explained("write", path):
                file = temp.open("xb", _BUFFER_BYTES)
            try:
                with Sink(accept) as sink:
                    yield cast(BinaryIO, sink)
                sink.check_complete()
                with _explained("write", path):
                    _sync(file)
                    self._name(temp, path, os.replace, durable=True)
            finally:
                with suppress(OSError):  # On a full disk, closing fails too and would hide the first error.
                    file.close()

    def compose(self, key: str, sources: Sequence[str]) -> None:
        path = self._path(key)
        with _explained("write", path), self._temp_path() as temp:
            if len(sources) != 1 or not _try_link(self._path(sources[0]), temp):
                with temp.open("xb") as joined:
                    for source in sources:
                        with self.open(source) as part:
                            _append(part, joined)
                    _sync(joined)
            self._name(temp, path, os.replace, durable=True)

    def exists(self, key: str) -> bool:
        path = self._path(key)
        with _explained("look for", path):
            return path.is_file()

    def list(self, prefix: str, start_after: str | None = None) -> builtins.list[Entry]:
        with _explained("list", self.url(prefix)):
            return sorted(self._walk(checked_prefix(prefix), start_after or ""))

    def folders(self, prefix: str) -> builtins.list[str]:
        prefix = checked_prefix(prefix)
        with _explained("list", self.url(prefix)):
            names = (child.name for child in self._children(prefix) if child.is_dir())
            return sorted(name for name in names if any(self._walk(f"{prefix}{name}/")))

    def delete(self, keys: Iterable[str]) -> None:
        paths = [self._path(key) for key in keys]
        for path in paths:
            with _explained("delete", path), suppress(*_ABSENT):
                if not path.is_dir():
                    path.unlink()
        for folder in {path.parent for path in paths}:
            self._prune(folder)

    def sweep(self, older_than: float) -> int:
        cutoff = self.now() - older_than
        swept = 0
        with _explained("clean", self._root / TEMP_FOLDER):
            for temp in self._children(TEMP_FOLDER):
                with suppress(FileNotFoundError):
                    if temp.is_file() and temp.stat().st_mtime <= cutoff:
                        os.unlink(temp)
                        swept += 1
        return swept

    def now(self) -> float:
        # On a network file system it is the server that stamps files, so have it stamp one.
        with suppress(OSError, StorageError):
            if self._root.is_dir():
                with self._temp_path() as temp:
                    temp.touch()
                    return temp.stat().st_mtime
        return time.time()

    def arrow_filesystem(self) -> tuple[FileSystem, str]:
        from pyarrow.fs import LocalFileSystem  # Commands that read no table should not wait for pyarrow.

        return LocalFileSystem(), self.location

    def _path(self, key: str) -> Path:
        return self._root / checked_key(key)

    @contextmanager
    def _temp_path(self) -> Iterator[Path]:
        folder = self._root / TEMP_FOLDER
        with _explained("write in", self._root):
            folder.mkdir(parents=True, exist_ok=True)
        temp = folder / uuid.uuid4().hex
        try:
            yield temp
        finally:
            with suppress(OSError):
                temp.unlink()

    def _name(self, temp: Path, path: Path, give_name: Callable[[Path, Path], None], durable: bool) -> bool:
        """Move or link a finished file into place. False if a link found the name taken."""
        for _ in range(_NAMING_ATTEMPTS):
            try:
                give_name(temp, path)
            except FileExistsError:
                return False
            except FileNotFoundError:
                # The folder is new, or a `delete` pruned it, which it may do again before we are in.
                with suppress(FileNotFoundError, FileExistsError):
                    path.parent.mkdir(parents=True)
            else:
                if durable:
                    self._sync_folders(path)
                return True
        raise StorageError(f"Cannot write {path}: its folder or its unfinished file was removed. Run it again.")

    def _sync_folders(self, path: Path) -> None:
        """Sync up to the root, as another writer may have made a folder on the way and not synced it yet."""
        for folder in path.parents[: len(path.parts) - len(self._root.parts)]:
            with suppress(FileNotFoundError):
                _sync_folder(folder)

    def _prune(self, folder: Path) -> None:
        with suppress(OSError):  # rmdir refuses a folder that holds anything, so no writer's file is lost.
            while folder != self._root:
                folder.rmdir()
                folder = folder.parent

    def _children(self, prefix: str) -> builtins.list[os.DirEntry[str]]:
        try:
            with os.scandir(self._root / prefix) as children:
                return [child for child in children if prefix or child.name != TEMP_FOLDER]
        except _ABSENT:
            return []

    def _walk(self, prefix: str, after: str = "") -> Iterator[Entry]:
        for child in self._children(prefix):
            if child.is_dir():
                yield from self._walk(f"{prefix}{child.name}/", after)
                continue
            if prefix + child.name <= after:
                continue
            try:
                status = child.stat()
            except FileNotFoundError:
                continue
            yield Entry(prefix + child.name, status.st_size, status.st_mtime)


class _ExplainedFile(io.FileIO):
    def readinto(self, buffer: Any) -> int:
        with _explained("read", self.name):
            return super().readinto(buffer)

    def readall(self) -> bytes:
        with _explained("read", self.name):
            return super().readall()


def _fill(path: Path, data: bytes | memoryview, durable: bool) -> None:
    with path.open("xb") as file:
        file.write(data)
        if durable:
            _sync(file)


def _sync(file: BinaryIO) -> None:
    file.flush()
    os.fsync(file.fileno())


def _sync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    except OSError as error:
        if error.errno not in (errno.EINVAL, errno.ENOTSUP):  # Some network file systems cannot sync a folder.
            raise
    finally:
        os.close(descriptor)


def _try_link(source: Path, target: Path) -> bool:
    """Objects are replaced and never changed in place, so two may share their bytes."""
    try:
        os.utime(source)  # The link would otherwise be born old, and look abandoned.
        os.link(source, target)
    except OSError:
        return False
    return True


def _append(source: BinaryIO, target: BinaryIO) -> None:
    if hasattr(os, "copy_file_range"):
        target.flush()
        with suppress(OSError):  # Not every file system has it. The plain copy goes on from where it stopped.
            while os.copy_file_range(source.fileno(), target.fileno(), 1 << 30):
                pass
    shutil.copyfileobj(source, target)
