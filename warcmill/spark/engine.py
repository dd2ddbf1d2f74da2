"""The two things that the jobs ask of Spark, and an engine that does them in this process."""

import logging
import os
import pickle
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext, suppress
from functools import partial
from typing import Any, Protocol, TypeVar

from warcmill import memory
from warcmill.errors import StorageError, WarcmillError

log = logging.getLogger(__name__)

TASK_TRIES = 6
_SHUFFLE_MEMORY = 16 * memory.MIB

Item = TypeVar("Item")
Piece = TypeVar("Piece")
Result = TypeVar("Result")
Split = Callable[[Item], Iterable[tuple[int, Piece]]]
Combine = Callable[[int, list[Piece]], Result]


class Engine(Protocol):
    """Runs a job's tasks."""

    @property
    def slots(self) -> int:
        """How many tasks run at once."""

    def map(self, name: str, work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        """One task for each item, started in their order. A task that fails is run again."""

    def shuffle(
        self, name: str, items: Sequence[Item], split: Split[Item, Piece], combine: Combine[Piece, Result], tasks: int
    ) -> dict[int, Result]:
        """`split` each item into keyed pieces, then `combine` the pieces of each key, in one of `tasks` tasks."""

    def beside_fetch(self) -> "Engine | None":
        """The engine for other jobs while this one's slots are fetching, or None if it runs one job at a time."""

    def for_small_job(self) -> "AbstractContextManager[Engine]":
        """The engine for a job that would take hardly longer than starting Spark."""


def combine_by_key(
    combine: Combine[Piece, Result], pieces: Iterable[tuple[int, Piece]]
) -> Iterator[tuple[int, Result]]:
    """Groups pieces by key, and combines each group."""
    by_key = defaultdict(list)
    for key, piece in pieces:
        by_key[key].append(piece)
    for key in sorted(by_key):
        yield key, combine(key, by_key.pop(key))


class InlineEngine:
    """Runs the tasks one after another in the calling thread, with no JVM.

    A task gets `tries` if it fails with a StorageError, as it does when its lease lapses while a laptop sleeps.
    """

    def __init__(self, slots: int = 1, tries: int = 1) -> None:
        self.slots = slots  # only how finely the jobs cut their work
        self._tries = tries

    def beside_fetch(self) -> Engine | None:
        return None

    def for_small_job(self) -> AbstractContextManager[Engine]:
        return nullcontext(self)

    def map(self, name: str, work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        return [self._run(name, partial(work, item)) for item in items]

    def shuffle(
        self, name: str, items: Sequence[Item], split: Split[Item, Piece], combine: Combine[Piece, Result], tasks: int
    ) -> dict[int, Result]:
        """Only the pieces of one key are in memory at a time."""
        offsets: dict[int, list[int]] = defaultdict(list)
        with closing(_ShuffleFile()) as file:

            def split_into_file(item: Item) -> list[tuple[int, int]]:
                return [(key, file.append(piece)) for key, piece in split(item)]

            def combine_from_file(key: int) -> Result:
                return combine(key, list(map(file.read, offsets[key])))

            for item in items:
                for key, offset in self._run(name, partial(split_into_file, item)):
                    offsets[key].append(offset)
            return {key: self._run(name, partial(combine_from_file, key)) for key in sorted(offsets)}

    def _run(self, name: str, task: Callable[[], Result]) -> Result:
        for _ in range(self._tries - 1):
            try:
                return task()
            except StorageError as error:
                log.info("a task of %s failed, and is run again: %s", name, error)
        return task()


@contextmanager
def without_spark(task_memory: int | None) -> Iterator[Engine]:
    """An engine in this process. Its memory budget is in the environment, as on Spark, so child processes have it."""
    before = os.environ.get(memory.VARIABLE)
    os.environ[memory.VARIABLE] = str(task_memory or memory.local_task_memory(1))
    try:
        yield InlineEngine(tries=TASK_TRIES)
    except RuntimeError as error:
        if str(error) == "Query interrupted":  # what DuckDB makes of Ctrl-C
            raise KeyboardInterrupt from None
        raise
    finally:
        del os.environ[memory.VARIABLE]
        os.environ.update({memory.VARIABLE: before} if before else {})


class _ShuffleFile:
    """Pickles end to end. Past a few megabytes they move to a temporary file, which has no name and ends with us."""

    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile(_SHUFFLE_MEMORY)  # noqa: SIM115

    def append(self, piece: object) -> int:
        """Stores a piece, and returns its offset."""
        try:
            offset = self._file.seek(0, os.SEEK_END)
            pickle.dump(piece, self._file, pickle.HIGHEST_PROTOCOL)
            self._file.flush()
        except OSError as error:
            raise WarcmillError(f"A job needs a temporary folder ({error}). Point TMPDIR at one with room.") from None
        return offset

    def read(self, offset: int) -> Any:
        self._file.seek(offset)
        return pickle.load(self._file)

    def close(self) -> None:
        with suppress(OSError):  # it would try again to write what did not fit
            self._file.close()
