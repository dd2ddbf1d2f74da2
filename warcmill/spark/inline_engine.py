"""Tasks run one after another in this process, for work too small to be worth a JVM."""

from collections.abc import Callable, Iterable, Sequence

from warcmill.spark.engine import Item, Piece, Result, combine_by_key


class InlineEngine:
    def __init__(self, slots: int = 1) -> None:
        self.slots = slots  # only how finely the jobs cut their work

    def map(self, name: str, work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        return [work(item) for item in items]

    def shuffle(
        self,
        name: str,
        items: Sequence[Item],
        split: Callable[[Item], Iterable[tuple[int, Piece]]],
        combine: Callable[[int, list[Piece]], Result],
        tasks: int,
    ) -> dict[int, Result]:
        return dict(combine_by_key(combine, (piece for item in items for piece in split(item))))
