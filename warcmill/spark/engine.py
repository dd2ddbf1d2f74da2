"""The two things that the jobs ask of Spark, and an engine that does them in this process for small work."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Protocol, TypeVar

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
    """Runs the tasks one after another in this process."""

    def __init__(self, slots: int = 1) -> None:
        self.slots = slots  # only how finely the jobs cut their work

    def beside_fetch(self) -> Engine | None:
        return None

    def map(self, name: str, work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        return [work(item) for item in items]

    def shuffle(
        self, name: str, items: Sequence[Item], split: Split[Item, Piece], combine: Combine[Piece, Result], tasks: int
    ) -> dict[int, Result]:
        return dict(combine_by_key(combine, (piece for item in items for piece in split(item))))
