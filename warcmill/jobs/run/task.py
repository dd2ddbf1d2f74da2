"""One task of a user's job: rows are written at once, and counts go through the shuffle."""

import zlib
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any, BinaryIO, NamedTuple

from warcmill.archive.bulk_reader import read_file, read_places
from warcmill.archive.record import Record
from warcmill.config.settings import Settings
from warcmill.errors import UsageError, WarcmillError
from warcmill.jobs.output import Output, Row, Schemas
from warcmill.jobs.run.index_filter import matching_places
from warcmill.jobs.run.sources import Source, open_file
from warcmill.jobs.run.user_code import JobFile
from warcmill.jobs.run.web_file import without_secrets

TOP = 20
_SHOWN_ERRORS = 5
_HOPELESS = 1000  # failures with no success, after which a task gives up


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
    number: int
    sources: list[Source]
    share: int = 0  # which part of the matching records is this task's, where tasks outnumber the index's files
    shares: int = 1


@dataclass(frozen=True)
class UserJob:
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
            if tally.totals["failed"] == tally.totals["records"] >= _HOPELESS:
                raise failed_throughout(tally) from None
            return []

    def _records(self, task: Task) -> Iterator[Record]:
        for source in task.sources:
            name = without_secrets(source.location) if "://" in source.location else source.location
            with open_file(self.settings, source.location) as stream:
                if self.where is None:
                    yield from read_file(stream, name)
                    continue
                places = matching_places(stream, name, self.where)
            own = places[len(places) * task.share // task.shares : len(places) * (task.share + 1) // task.shares]
            yield from (record for _, record in read_places(partial(self._open_under, source.root), own))

    def _open_under(self, root: str, key: str) -> BinaryIO:
        return open_file(self.settings, f"{root}/{key}")


def failed_throughout(tally: Tally) -> WarcmillError:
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
