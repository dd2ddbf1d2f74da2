"""A user's job file, whose text travels with the tasks. Rows are written at once, and counts are shuffled."""

import sys
import traceback
import zlib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path
from types import ModuleType
from typing import Any, BinaryIO, NamedTuple

import pyarrow as pa

from warcmill.archive import SUBSETS
from warcmill.archive.bulk_reader import read_file, read_locations
from warcmill.archive.record import Record
from warcmill.config.settings import Settings
from warcmill.errors import UsageError, WarcmillError
from warcmill.jobs.input_files import Source, open_file
from warcmill.jobs.output import Output, Row, Schemas
from warcmill.jobs.run.sources import matching_places
from warcmill.textfiles import read_text_file


@dataclass(frozen=True)
class _Job:
    process: Callable[[Record], Iterable[Any] | None]
    records: str
    schema: pa.Schema | None


@dataclass(frozen=True)
class JobFile:
    """The path and text of a user's job."""

    path: str
    source: str

    @classmethod
    def read(cls, path: Path) -> "JobFile":
        return cls(str(path.absolute()), read_text_file(path, "job file"))

    def load(self) -> _Job:
        return _load(self)

    def describe(self, error: BaseException) -> str:
        """The error, and the last line of the user's that it passed through."""
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == self.path]
        where = f"{Path(self.path).name}:{lines[-1]}: " if lines else ""
        return f"{where}{type(error).__name__}: {str(error)[:300]}"


@cache
def _load(file: JobFile) -> _Job:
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
    return _Job(process, checked_subset(records or "warc"), schema)


def checked_subset(name: str) -> str:
    """Returns the name, if it is that of a subset."""
    if name not in SUBSETS:
        raise UsageError(f"There are no records of the kind {name!r}. Use one of {', '.join(SUBSETS)}.")
    return name


TOP = 20
_SHOWN_ERRORS = 5
_MAX_FAILURES = 1000  # failures with no success, after which a task gives up


@dataclass
class Tally:
    """What tasks have done, and a share of their counts."""

    totals: Counter[str] = field(default_factory=Counter)
    errors: list[str] = field(default_factory=list)
    counts: Counter[str] = field(default_factory=Counter)
    written: Schemas = field(default_factory=dict)

    @classmethod
    def sum(cls, tallies: "list[Tally]") -> "Tally":
        whole = cls()
        for tally in tallies:
            whole.totals.update(tally.totals)
            whole.counts.update(tally.counts)
            whole.written |= tally.written
            whole.errors = sorted(whole.errors + tally.errors)[:_SHOWN_ERRORS]
        return whole

    def commonest(self) -> list[tuple[str, int]]:
        return sorted(self.counts.items(), key=lambda pair: (-pair[1], pair[0]))


class Task(NamedTuple):
    """The input of one task."""

    number: int
    sources: list[Source]
    share: int = 0  # which part of the matching records is this task's, where tasks outnumber the index's files
    shares: int = 1


@dataclass(frozen=True)
class UserJob:
    """The map and reduce steps round a user's function."""

    file: JobFile
    settings: Settings
    output: Output
    where: str | None
    reducers: int

    def run(self, task: Task) -> Iterator[tuple[int, Tally]]:
        tally = Tally()
        written = self.output.write("data", task.number, self._rows(task, tally), self.file.load().schema)
        yield 0, Tally(tally.totals, tally.errors, written=written)
        shares: dict[int, Tally] = defaultdict(Tally)
        for key, number in tally.counts.items():
            shares[zlib.crc32(key.encode(errors="replace")) % self.reducers].counts[key] = number
        yield from shares.items()

    def reduce(self, reducer: int, tallies: list[Tally]) -> Tally:
        whole = Tally.sum(tallies)
        counts = whole.commonest()
        written = self.output.write("counts", reducer, ({"key": key, "count": number} for key, number in counts))
        whole.totals["keys"] = len(counts)
        return Tally(whole.totals, whole.errors, Counter(dict(counts[:TOP])), whole.written | written)

    def _rows(self, task: Task, tally: Tally) -> Iterator[Row]:
        for record in self._records(task):
            tally.totals["records"] += 1
            for result in self._results(record, tally):
                if isinstance(result, dict):
                    tally.totals["rows"] += 1
                    yield result
                else:
                    key, number = _as_count(result)
                    tally.counts[key] += number

    def _results(self, record: Record, tally: Tally) -> list[Any]:
        """A record on which the user's code fails gives nothing."""
        try:
            results = self.file.load().process(record) or ()
            return [results] if isinstance(results, dict | str | tuple) and results else list(results)
        except (Exception, SystemExit) as error:
            tally.totals["failed"] += 1
            if len(tally.errors) < _SHOWN_ERRORS:
                tally.errors.append(f"{self.file.describe(error)} (on {record.url[:200]})")
            if tally.totals["failed"] == tally.totals["records"] >= _MAX_FAILURES:
                raise failed_throughout(tally) from None
            return []

    def _records(self, task: Task) -> Iterator[Record]:
        for source in task.sources:
            with open_file(self.settings, source.location) as stream:
                if self.where is None:
                    yield from read_file(stream, source.name)
                    continue
                places = matching_places(stream, source.name, self.where)
            own = places[len(places) * task.share // task.shares : len(places) * (task.share + 1) // task.shares]
            found = read_locations(partial(self._open_under, source.root), own, foreign=True)
            yield from (record for _, record in found)

    def _open_under(self, root: str, key: str) -> BinaryIO:
        return open_file(self.settings, f"{root}/{key}")


def failed_throughout(tally: Tally) -> WarcmillError:
    """The error for a job that has failed on every record."""
    return WarcmillError(f"The job failed on each of {tally.totals['failed']:,} records. {tally.errors[0]}")


def _as_count(result: Any) -> tuple[str, int]:
    match result:
        case str(key):
            return key, 1
        case (str(key), int(number) | float(number)):
            return key, number  # type: ignore[return-value]
    raise UsageError(
        f"The job yielded {repr(result)[:100]}. Yield a dict for a row, a string to count, or a string and a number."
    )
