"""Java's class data sharing: Spark's classes, parsed once and kept in the cache folder, shorten the JVM's start-up.

A run that finds no archive lists the classes that it loads, and leaves a process behind that makes the archive.
"""

import hashlib
import os
import subprocess
import time
from contextlib import suppress
from pathlib import Path

from warcmill.spark.java import Java, cache_folder

_KEPT = 3
_RETRY_AFTER = 3600
# The archive gets its name only when it is whole.
_MAKE = 'archive=$1; shift; nice "$@" && mv -f "$archive.part" "$archive"'


class ClassArchive:
    def __init__(self, java: Java, jars: list[Path], options: list[str], scratch: Path) -> None:
        self._command = [str(java.program), *options]
        self._loaded = scratch / "loaded-classes"
        # An upgrade of Java or Spark in place changes a file's time, and so the name.
        stamps = [(str(path), path.stat().st_size, path.stat().st_mtime_ns) for path in (java.program, *jars)]
        self._path = cache_folder() / f"classes-{hashlib.sha256(repr(stamps).encode()).hexdigest()[:16]}.jsa"
        self.is_used = os.access(self._path, os.R_OK)
        self._is_distrusted = False

    def option(self) -> str:
        return f"-XX:SharedArchiveFile={self._path}" if self.is_used else f"-XX:DumpLoadedClassList={self._loaded}"

    def distrust(self) -> None:
        """For a JVM that did not start with the archive. If it works without, the archive is made again."""
        self.is_used, self._is_distrusted = False, True

    def make_in_background(self) -> None:
        """Call it once the JVM has ended. Without a cache folder that can be written, nothing happens."""
        with suppress(OSError):
            if self._is_distrusted:
                _remove(self._path)
            if not self.is_used:
                self._start_making(self._claim())

    def _claim(self) -> Path:
        """The list is created only if absent, so that of several runs one makes the archive."""
        listed = self._path.with_suffix(".list")
        listed.parent.mkdir(parents=True, exist_ok=True)
        newest = sorted(listed.parent.glob("classes-*.list"), key=os.path.getmtime, reverse=True)
        for old in newest:
            if old in newest[_KEPT:] or (old == listed and time.time() - old.stat().st_mtime > _RETRY_AFTER):
                _remove(old)
        whole_lines = self._loaded.read_bytes().rpartition(b"\n")[0] + b"\n"
        with listed.open("xb") as file:
            file.write(whole_lines)
        return listed

    def _start_making(self, listed: Path) -> None:
        unfinished = f"{self._path}.part"
        dump = ["-Xshare:dump", f"-XX:SharedClassListFile={listed}", f"-XX:SharedArchiveFile={unfinished}"]
        subprocess.Popen(
            ["/bin/sh", "-c", _MAKE, "warcmill", self._path, *self._command, *dump],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            cwd=listed.parent,
            start_new_session=True,
        )


def _remove(one_file: Path) -> None:
    for file in one_file.parent.glob(f"{one_file.stem}.*"):
        file.unlink()
