"""A user's job file. Its text travels with the tasks, so a cluster needs no copy of it."""

import sys
import traceback
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

import pyarrow as pa

from warcmill.archive import SUBSETS
from warcmill.archive.record import Record
from warcmill.errors import UsageError
from warcmill.textfiles import read_text_file


@dataclass(frozen=True)
class Job:
    process: Callable[[Record], Iterable[Any] | None]
    records: str
    schema: pa.Schema | None


@dataclass(frozen=True)
class JobFile:
    path: str
    source: str

    @classmethod
    def read(cls, path: Path) -> "JobFile":
        return cls(str(path.absolute()), read_text_file(path, "job file"))

    def load(self) -> Job:
        return _load(self)

    def describe(self, error: BaseException) -> str:
        """The error, and the last line of the user's that it passed through."""
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == self.path]
        where = f"{Path(self.path).name}:{lines[-1]}: " if lines else ""
        return f"{where}{type(error).__name__}: {str(error)[:300]}"


@cache
def _load(file: JobFile) -> Job:
    module = sys.modules["warcmill_job"] = ModuleType("warcmill_job")  # dataclasses look their module up
    module.__file__ = file.path
    sys.path.append(str(Path(file.path).parent))
    try:
        exec(compile(file.source, file.path, "exec"), vars(module))
    except (Exception, SystemExit) as error:
        raise UsageError(f"The job {file.path} does not load. {file.describe(error)}") from None
    process, records, schema = (vars(module).get(name) for name in ("process", "RECORDS", "SCHEMA"))
    if not callable(process):
        raise UsageError(f"{file.path} has no function `process`. Write `def process(record):` and yield its results.")
    if not isinstance(schema, pa.Schema | None):
        raise UsageError(f"SCHEMA in {file.path} is not a schema. Make it with `pyarrow.schema`, or leave it out.")
    return Job(process, checked_subset(records or "warc"), schema)


def checked_subset(name: str) -> str:
    if name not in SUBSETS:
        raise UsageError(f"There are no records of the kind {name!r}. Use one of {', '.join(SUBSETS)}.")
    return name
